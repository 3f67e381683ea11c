import { readFile } from "node:fs/promises";
import initSqlJs from "sql.js";

export interface Database {
  /** The bytes of a SQLite file. */
  image: Uint8Array;
  /** Its CREATE statements. */
  schema: string;
}

export async function sampleDatabase(): Promise<Database> {
  const sqlite = await initSqlJs();
  const database = new sqlite.Database();
  database.run(await readFile(new URL("sample.sql", import.meta.url), "utf8"));
  const tables = database.exec("SELECT sql || ';' FROM sqlite_schema").flatMap((result) => result.values);
  const image = database.export();
  database.close();
  return { image, schema: tables.join("\n\n") };
}
