import { Failure, Fault } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { Freshness } from "../../backend.js";
import { FRESH } from "../api.js";
import type { Cluster } from "../cluster.js";
import { INTERCEPTOR_ROUTES, type Resource, SCALED_OBJECTS, SERVICES } from "../resources.js";
import { ADD_ON_SERVICES } from "../workload.js";

// No version is on show to ordinary users, but schemas are, and each release that we need added to its schema.

interface Schema {
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly enum?: readonly string[];
}

type IsRecent = (spec: Schema["properties"]) => unknown;

/** It looks again before it objects, since this run may have installed the release. */
async function releaseFault(cluster: Cluster, resource: Resource, isRecent: IsRecent) {
  return (await lookAt(cluster, resource, isRecent)) && lookAt(cluster, resource, isRecent, FRESH);
}

async function lookAt(cluster: Cluster, resource: Resource, isRecent: IsRecent, options?: Freshness) {
  const lack = await cluster.lacks(resource, options);
  if (lack) return lack;
  const { apiVersion, kind, extension } = resource;
  const openApi = (await cluster.document(`/openapi/v3/apis/${apiVersion}`, options)) as {
    components?: { schemas?: Record<string, Schema> };
  };
  const [, schema] =
    Object.entries(openApi.components?.schemas ?? {}).find(([name]) => name.endsWith(`.${kind}`)) ?? [];
  if (isRecent(schema?.properties?.spec?.properties)) return undefined;
  const problem = `${extension?.name} is too old: the cluster's ${kind} is that of a release before ${extension?.oldest}.`;
  return new Fault("too-old", problem, `Upgrade to ${extension?.oldest} or later, with its CRDs.`);
}

/** Before 2.20, KEDA miscounts closed windows or cannot name a cron that has a comma. */
export function kedaFault(cluster: Cluster): Promise<Fault | undefined> {
  return releaseFault(cluster, SCALED_OBJECTS, (spec) =>
    spec?.fallback?.properties?.behavior?.enum?.includes("scalingModifiers"),
  );
}

/** Before 0.15, the add-on mixes up the two metrics that a route has here. */
export function addOnFault(cluster: Cluster): Promise<Fault | undefined> {
  return releaseFault(cluster, INTERCEPTOR_ROUTES, (spec) => spec?.coldStart?.properties?.placeholder);
}

/** A user who may not look into the add-on's namespace is taken at their word. */
export async function addOnPlaceFault(cluster: Cluster, kedaNamespace: string, setAt: string) {
  const services = await cluster.list(SERVICES, kedaNamespace).catch((error: unknown) => {
    if (!(error instanceof Failure) || error.fault.code !== "forbidden") throw error;
  });
  const isListed = (name: string) => services?.some(({ metadata }) => metadata.name === name) ?? true;
  for (const { name } of ADD_ON_SERVICES) {
    if (isListed(name) || (await cluster.get(SERVICES, kedaNamespace, name))) continue;
    const problem = `KEDA's HTTP add-on is not in the namespace ${quote(kedaNamespace)}, which has no Service ${quote(name)}.`;
    return new Fault("not-installed", problem, `Install it there, or set ${setAt} to its namespace.`);
  }
  return undefined;
}
