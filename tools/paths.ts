import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** The checkout. */
export const root: string = resolve(import.meta.dirname, "..");

/** Built and downloaded tools live here, so that all checkouts share them. */
export const cache: string = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "mlsched");
