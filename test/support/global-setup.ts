import { ensurePulumi } from "../../../tools/pulumi/engine.js";

/** Gets the CLI before any test starts, so that no test waits for a build and no two build at once. */
export async function setup() {
  await ensurePulumi();
}
