import { createRequire } from "node:module";
import { join } from "node:path";

/** The engine holds a plugin's standard input open, so the input closes when the engine exits for any reason. */
export function exitWithEngine(): void {
  process.stdin.on("close", () => process.exit(1)).resume();
}

/** The path of a command in the project's own copy of the Pulumi SDK. */
export function sdkCommand(directory: string, name: "run" | "dynamic-provider"): string {
  try {
    return createRequire(join(directory, "package.json")).resolve(`@pulumi/pulumi/cmd/${name}`);
  } catch (cause) {
    throw new Error(`@pulumi/pulumi is not installed for ${directory}. Run \`npm install\` there.`, { cause });
  }
}
