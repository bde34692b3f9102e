import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parse, TomlError } from "smol-toml";
import { Failure } from "../../core/diagnostic.js";
import { printable } from "../../core/text.js";

/** What H2O's own command line has saved. */
export interface CliFile {
  readonly path: string;
  readonly endpoint?: string;
  readonly tokens: readonly { readonly clientId?: string; readonly token: string }[];
}

/** Nothing when there is no such file in the usual place. A file named by `H2OCONFIG` must exist. */
export async function readCliFile(env: NodeJS.ProcessEnv): Promise<CliFile | undefined> {
  const named = env.H2OCONFIG?.trim();
  const home = env.HOME || env.USERPROFILE;
  const path = named || (home && join(home, ".h2oai", "h2o-cli-config.toml"));
  if (!path) return undefined;
  const bytes = await readFile(path).catch(({ code }: NodeJS.ErrnoException) => {
    if (!named && (code === "ENOENT" || code === "ENOTDIR")) return undefined;
    throw badFile(path, `cannot be read (${code})`, "Set H2OCONFIG to a file that can be read.");
  });
  return bytes && parseCliFile(path, new TextDecoder().decode(bytes));
}

function parseCliFile(path: string, source: string): CliFile {
  const entries = Object.entries(parseToml(path, source));
  const text = (key: string): string | undefined => {
    const [, value = ""] = entries.find(([name]) => name.trim().toLowerCase() === key.toLowerCase()) ?? [];
    if (typeof value === "string") return value.trim() || undefined;
    throw badFile(path, `has a value for ${key} that is not text`, "Put its value in double quotes.");
  };
  const tokens = ["Platform", ""].flatMap((prefix) => {
    const token = text(`${prefix}Token`);
    return token ? [{ clientId: text(`${prefix}ClientID`), token }] : [];
  });
  return { path, endpoint: text("Endpoint"), tokens };
}

function parseToml(path: string, source: string): object {
  try {
    return parse(source);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The parser's own message quotes the file, tokens included.
    const problem = `is not valid TOML at line ${error.line}, column ${error.column}`;
    throw badFile(path, problem, 'Write each line as Key = "value", with straight quotes, and save it as UTF-8.');
  }
}

function badFile(path: string, problem: string, fix: string): Failure {
  return new Failure("bad-cli-file", `H2O's CLI file ${printable(path)} ${problem}.`, fix);
}
