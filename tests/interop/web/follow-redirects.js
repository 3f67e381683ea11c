#!/usr/bin/env node
// A BROWSER for authorization servers that ask the person nothing.

await (await fetch(process.argv[2])).text();
