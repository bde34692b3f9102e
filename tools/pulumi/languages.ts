import { readFileSync } from "node:fs";
import { join } from "node:path";
import { condaFiles } from "../conda.js";
import { goTool } from "../go-tool.js";

// What the tests of the native plugin need for each language, and a Go build of the Pulumi CLI lacks.

/**
 * Its Pulumi modules are those that the YAML host was written for. Keep the other versions the same as in the CLI's
 * go.mod, so that Go compiles them once.
 */
export const languagesModule: string = join(import.meta.dirname, "languages");

/** The folder of Pulumi's language host for Python. */
export const pythonHostBin = (): Promise<string> => condaFiles("pulumi-sdk-python=3.125.0");

/** Pulumi's language host for YAML. */
export function yamlHost(): Promise<string> {
  const importPath = "github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml";
  return goTool({ module: languagesModule, importPath, name: "pulumi-language-yaml" });
}

/** Generates an SDK when it is started as `pulumi-language-go` or `pulumi-language-nodejs`. */
export function sdkGenerator(): Promise<string> {
  const source = readFileSync(join(languagesModule, "sdk-generator/main.go"), "utf8");
  return goTool({ module: languagesModule, importPath: "./sdk-generator", name: "sdk-generator", source });
}
