import * as pulumi from "@pulumi/pulumi";
import type { Kind } from "../provider/model/kinds.js";
import { UNKNOWN } from "../provider/model/unknown.js";
import type { ProgramResource } from "../provider/reports/preview-warnings.js";

// A finding can involve several resources, but a provider sees only one at a time. So the program records each
// resource, and checks them together just before it exits.

interface Note extends ProgramResource {
  readonly resource: pulumi.Resource;
  readonly inputs: Record<string, unknown>;
  state?: string;
}

let notes: Note[] = [];

const kubeconfigs: unknown[] = [];

/** Equal for resources that are given the same kubeconfig, even while its value is not known. */
export function kubeconfigPosition(kubeconfig: unknown): string {
  if (!kubeconfigs.includes(kubeconfig)) kubeconfigs.push(kubeconfig);
  return String(kubeconfigs.indexOf(kubeconfig) + 1);
}

/** Whether the value holds anything that Pulumi has not resolved yet. */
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
  const { previewWarnings } = await import("../provider/reports/preview-warnings.js");
  for (const { note, message } of await previewWarnings(noted, new Date())) pulumi.log.warn(message, note.resource);
}

/** Makes `pulumi preview` show this resource's findings. It contacts no server. */
export function noteForFindings(resource: pulumi.Resource, kind: Kind, name: string, args: object = {}): void {
  // Only in a process that Pulumi started for a preview. An inline program's process does not exit after the run.
  if (process.env.PULUMI_NODEJS_DRY_RUN !== "true") return;
  const { kubeconfig, ...inputs }: Record<string, unknown> = { ...args };
  const note: Note = {
    resource,
    kind,
    name,
    inputs,
    kubeconfigId: kubeconfig === undefined ? undefined : kubeconfigPosition(kubeconfig),
  };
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
  // Findings are advice, and must never stop a preview.
  process.once("beforeExit", () =>
    warn().catch((error) => pulumi.log.warn(`mlsched could not look for findings: ${error}`)),
  );
}
