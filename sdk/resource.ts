import * as pulumi from "@pulumi/pulumi";
import { providerStub, TYPE_PREFIX } from "../provider/frontends/pulumi/wire.js";
import type { Kind } from "../provider/model/config.js";
import { OUTPUT_NAMES } from "../provider/resources/output-names.js";
import { isDeferred, noteForFindings } from "./findings.js";
import type { Status } from "./types.js";

/** The paths of the secret inputs. In a list written out in the program, each item counts on its own. */
async function secretPaths(inputs: object): Promise<string[] | undefined> {
  const parts = Object.entries(inputs).flatMap(([key, value]): [string, unknown][] =>
    Array.isArray(value) ? value.map((item, index) => [`${key}[${index}]`, item]) : [[key, value]],
  );
  const candidates = parts.filter(([, value]) => isDeferred(value));
  const areSecret = await Promise.all(candidates.map(([, value]) => pulumi.isSecret(pulumi.output(value))));
  const paths = candidates.filter((_, index) => areSecret[index]).map(([path]) => path);
  return paths.length > 0 ? paths : undefined;
}

/** Some providers give a kubeconfig as an object. JSON is YAML too. */
export function kubeconfigText(kubeconfig: unknown): string | undefined {
  return typeof kubeconfig === "object" && kubeconfig !== null
    ? JSON.stringify(kubeconfig)
    : ((kubeconfig ?? undefined) as string);
}

function propsOf(
  kind: Kind,
  name: string,
  args: { kubeconfig?: unknown } = {},
  parent?: pulumi.Resource,
): pulumi.Inputs {
  const { kubeconfig, ...inputs } = args;
  return {
    ...Object.fromEntries(OUTPUT_NAMES[kind].map((output) => [output, undefined])),
    ...inputs,
    ...(kubeconfig !== undefined && { kubeconfig: pulumi.secret(kubeconfig).apply(kubeconfigText) }),
    __state: undefined,
    __provider: providerStub(kind),
    // As a promise, because an output would make the resource depend on its parent's other children.
    __urn: new Promise((resolve) => pulumi.createUrn(name, TYPE_PREFIX + kind, parent).apply(resolve)),
    // Pulumi spends time on each property, even an undefined one.
    ...(isDeferred(inputs) && { __secrets: secretPaths(inputs) }),
  };
}

/** What the three resources share. Outputs are as of the last read or write, and never count as a change. */
export abstract class ScheduleResource extends pulumi.CustomResource {
  /** `active` while a window is open, and otherwise `enabled`, `disabled` or `paused`. */
  declare readonly status: pulumi.Output<Status>;
  /** When it was last changed on the server, by anyone, in RFC 3339. */
  declare readonly lastModifiedTime: pulumi.Output<string | undefined>;

  protected constructor(kind: Kind, name: string, args: object, opts?: pulumi.CustomResourceOptions) {
    super(TYPE_PREFIX + kind, name, propsOf(kind, name, args, opts?.parent), opts);
    noteForFindings(this, kind, name, args);
  }
}
