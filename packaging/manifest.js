// Usage: cargo metadata --no-deps --format-version 1 | node manifest.js npm|mcpb TARGET
// Prints the npm package's package.json, or the bundle's manifest.json, for a Rust target.
import process from "node:process";
import { json } from "node:stream/consumers";

const [kind, target] = process.argv.slice(2);
const { packages } = await json(process.stdin);
const { name, version, description, keywords, license } = packages.find((crate) => crate.name === "http-mcp");
const about = { name, version, description, keywords, license };

const os = target.includes("windows") ? "win32" : target.includes("darwin") ? "darwin" : "linux";
const cpu = { x86_64: "x64", aarch64: "arm64" }[target.split("-")[0]];
if (!cpu) throw new Error(`there are no packages for ${target}`);
const executable = os === "win32" ? `${name}.exe` : name;

// `bin` names the executable itself, so no Node process stands between it and the host.
const npm = () => ({
  ...about,
  bin: { [name]: `bin/${executable}` },
  os: [os],
  cpu: [cpu],
  libc: os === "linux" ? ["glibc"] : undefined,
  // Yarn would otherwise leave it in a zip file, where it cannot run.
  preferUnplugged: true,
});

// Claude Desktop is reported to unpack a bundle without its files' modes. `exec` leaves no shell behind.
function launch(path) {
  if (os === "win32") return { command: path, args: [] };
  return { command: "/bin/sh", args: ["-c", '[ -x "$0" ] || chmod u+x "$0" "$0-shim"; exec "$0"', path] };
}

// With no default, a host passes on the placeholder itself. An empty value counts as unset.
const optional = (type, title, description) => ({ type, title, description, required: false, default: "" });

const mcpb = () => ({
  manifest_version: "0.3",
  ...about,
  author: { name: "The http-mcp maintainers" },
  server: {
    type: "binary",
    entry_point: `server/${executable}`,
    mcp_config: {
      ...launch(`\${__dirname}/server/${executable}`),
      env: {
        // As `http-mcp install claude-desktop` sets them.
        HTTP_MAX_CHARS: "24000",
        HTTP_BRIEF: "1",
        HTTP_ALLOW_HOSTS: "${user_config.allow_hosts}",
        HTTP_DOWNLOAD_ROOT: "${user_config.download_root}",
      },
    },
  },
  tools_generated: true,
  compatibility: { platforms: [os] },
  user_config: {
    allow_hosts: optional(
      "string",
      "Allowed private hosts",
      "Hosts on this machine or its network that Claude may call, such as localhost:3000. Separate them with commas.",
    ),
    download_root: optional("directory", "Download folder", "The folder in which Claude may save files."),
  },
});

console.log(JSON.stringify({ npm, mcpb }[kind](), null, 2));
