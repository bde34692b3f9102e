import * as pulumi from "@pulumi/pulumi";
import type { Kind } from "../provider/model/config.js";
import { UNKNOWN } from "../provider/resources/unknown.js";
import type { Noted } from "../provider/review/preview.js";

// A finding can span resources, and a provider sees one at a time. So the program notes each of them, and looks at
// them together when it has nothing left to do.

interface Note extends Noted {
  readonly resource: pulumi.Resource;
  readonly inputs: Record<string, unknown>;
  state?: string;
}

let notes: Note[] = [];

/** Whether the value holds anything that Pulumi has yet to resolve. */
export function isDeferred(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return value instanceof Promise || pulumi.Output.isInstance(value) || Object.values(value).some(isDeferred);
}

/** Never calls back with a secret, nor with a value that is not known yet. */
function whenPlain(input: unknown, use: (value: unknown) => void): void {
  const output = pulumi.output(input) as pulumi.Output<unknown>;
  output.apply(async (value) => {
    if (!(await pulumi.isSecret(output))) use(value);
  });
}

async function warn(): Promise<void> {
  const noted = notes;
  notes = [];
  const { previewWarnings } = await import("../provider/review/preview.js");
  for (const { note, message } of await previewWarnings(noted, new Date())) pulumi.log.warn(message, note.resource);
}

/** Has `pulumi preview` show the findings that concern this resource. It asks no server. */
export function noteForFindings(resource: pulumi.Resource, kind: Kind, name: string, args: object = {}): void {
  // Only in a process that Pulumi started for a preview. That of an inline program outlives the run.
  if (process.env.PULUMI_NODEJS_DRY_RUN !== "true") return;
  const { kubeconfig, ...inputs }: Record<string, unknown> = { ...args };
  const note: Note = { resource, kind, name, inputs, cluster: kubeconfig };
  for (const [key, input] of Object.entries(inputs)) {
    if (!isDeferred(input)) continue;
    inputs[key] = UNKNOWN;
    whenPlain(input, (value) => {
      inputs[key] = value;
    });
  }
  whenPlain(Reflect.get(resource, "__state"), (state) => {
    if (typeof state === "string") note.state = state;
  });
  if (notes.push(note) > 1) return;
  // Findings are advice, and must never be what stops a preview.
  process.once("beforeExit", () =>
    warn().catch((error) => pulumi.log.warn(`mlsched could not look for findings: ${error}`)),
  );
}
