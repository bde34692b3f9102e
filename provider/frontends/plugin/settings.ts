import type { Connection } from "../../backends/settings.js";
import { Fault } from "../../core/diagnostic.js";
import { printable } from "../../core/text.js";
import { givenSettings } from "../pulumi/connection.js";
import { isDefaultProvider, sdkCommand, VERSION } from "./names.js";
import { plain, type Values } from "./values.js";

// A provider's inputs. The engine gives a default provider the stack's `mlsched:` config keys as its inputs.

export function connectionOf(urn: string, inputs: Values): Connection {
  return {
    frontEnd: "pulumi",
    given: givenSettings((name) => plain(inputs[name])),
    env: process.env,
    pluginProvider: isDefaultProvider(urn) ? "default" : "explicit",
    needsContext: true,
  };
}

/** The program's SDK may have inputs that this plugin lacks, or lack outputs that it has. */
export function versionMismatch({ version }: Values): Fault | undefined {
  if (typeof version !== "string" || version.replace(/^v/, "") === VERSION) return undefined;
  const wanted = printable(version);
  return new Fault(
    "plugin-version",
    `The program asks for the plugin ${wanted}, but Pulumi started ${VERSION}.`,
    `Run \`mlsched pulumi install\` with mlsched ${wanted}, or make the SDK again with \`${sdkCommand("LANGUAGE")}\`.`,
  );
}
