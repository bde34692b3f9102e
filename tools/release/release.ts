import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Entry } from "./archives.js";

/** What each part of a release is made from. */
export interface Release {
  /** Where the files go. */
  readonly folder: string;
  /** The path of the standalone program. */
  readonly program: string;
  /** The program under this path in an archive. On Windows, `.exe` is added by the caller. */
  programAs(name: string): Entry;
  /** `LICENSES.txt`, which goes wherever the program goes. */
  readonly licences: Entry;
}

/** `program` is a result of `buildProgram`. */
export function releaseOf(folder: string, program: string): Release {
  const bytes = readFileSync(program);
  return {
    folder,
    program,
    programAs: (name) => ({ name, bytes, executable: true }),
    licences: { name: "LICENSES.txt", bytes: readFileSync(join(dirname(program), "LICENSES.txt")) },
  };
}
