// A list of objects that a watch keeps up to date.

import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { PREFIX } from "../annotations.js";
import {
  DEPLOYMENTS,
  type KubeDeployment,
  type KubeObject,
  type Labels,
  type Resource,
  SCALED_OBJECTS,
  type ScaledObject,
  SERVICES,
  type Service,
} from "../objects.js";
import { type EndpointObject, withoutOwnedRules } from "../routing/endpoint.js";
import { isLabelled } from "../routing/format.js";
import { HTTP_ROUTES } from "../routing/http-route.js";
import { ENDPOINT_SLICES, isSliceReady, SERVICE_NAME } from "../routing/targets.js";

// The parts of each object that the controller keeps. Less means less memory, and fewer changes that start a pass.

function readKeys(entries: Labels = {}): Labels {
  const isRead = (key: string) => [PREFIX, "autoscaling.keda.sh/", SERVICE_NAME].some((each) => key.startsWith(each));
  return Object.fromEntries(Object.entries(entries).filter(([key]) => isRead(key)));
}

function deploymentParts({ spec: { replicas, selector, template }, status }: KubeDeployment): object {
  const { containers, initContainers = [] } = template.spec;
  const ports = [...containers, ...initContainers].flatMap((container) => container.ports ?? []);
  const pod = { metadata: { labels: template.metadata?.labels }, spec: { containers: [{ ports }] } };
  return {
    spec: { replicas: Math.min(replicas ?? 1, 1), selector, template: pod },
    status: { availableReplicas: Math.min(status?.availableReplicas ?? 0, 1) },
  };
}

function scaledObjectParts({ spec, status }: ScaledObject): object {
  const { scaleTargetRef, idleReplicaCount, minReplicaCount, triggers } = spec;
  return {
    spec: {
      scaleTargetRef,
      idleReplicaCount,
      minReplicaCount,
      triggers: triggers.filter(({ type }) => type === "external-push"),
    },
    status: { conditions: status?.conditions?.map(({ type, status, reason }) => ({ type, status, reason })) },
  };
}

function partsOf(resource: Resource, object: KubeObject): object {
  if (resource === DEPLOYMENTS) return deploymentParts(object as KubeDeployment);
  if (resource === SCALED_OBJECTS) return scaledObjectParts(object as ScaledObject);
  if (resource === ENDPOINT_SLICES) return { endpoints: [{ conditions: { ready: isSliceReady(object) } }] };
  if (resource !== SERVICES) return { spec: (object as EndpointObject).spec };
  const { type, selector, ports } = (object as Service).spec;
  return { spec: { type, selector, ports } };
}

/** An object that may be written stays whole, but for `managedFields`. The server keeps those when an update omits them. */
export function trimmed(resource: Resource, object: KubeObject, use: "read" | "write"): KubeObject {
  const { metadata } = object;
  const route = resource === HTTP_ROUTES ? (object as EndpointObject) : undefined;
  const managedFields = route && withoutOwnedRules(route) !== route ? metadata.managedFields : undefined;
  const mayBeWritten = route || resource === SCALED_OBJECTS || (resource === SERVICES && isLabelled(object as Service));
  if (use === "write" && mayBeWritten) {
    return { ...object, ...(route && { status: undefined }), metadata: { ...metadata, managedFields } };
  }
  const { namespace, name, uid, deletionTimestamp } = metadata;
  const [labels, annotations] = [readKeys(metadata.labels), readKeys(metadata.annotations)];
  return {
    metadata: { namespace, name, uid, deletionTimestamp, labels, annotations, managedFields },
    ...partsOf(resource, object),
  };
}

export interface Change {
  readonly type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK" | "ERROR";
  readonly object: KubeObject;
  readonly version?: string;
}

export interface Source {
  /** It has no version when the cluster lacks the kind. */
  list(): Promise<{ readonly items: readonly KubeObject[]; readonly version?: string }>;
  /** The changes after a version. It ends after a while. */
  watch(version: string): AsyncIterable<Change>;
}

const RETRY_MS = 2000;
const MISSING_KIND_RETRY_MS = 30_000;

export class Mirror {
  /** Rejected while the last list has failed. */
  #state: Promise<{ objects: Map<string, KubeObject>; version?: string }>;

  constructor(
    private readonly source: Source,
    private readonly changed: (object?: KubeObject) => void,
  ) {
    this.#state = this.#load();
    void this.#follow();
  }

  async items(): Promise<KubeObject[]> {
    return [...(await this.#state).objects.values()];
  }

  async #load() {
    const { items, version } = await this.source.list();
    return { objects: new Map(items.map((item) => [item.metadata.name, item])), version };
  }

  /** After any fault it lists again. So a watch that keeps failing becomes a poll, and the traffic still moves. */
  async #follow(): Promise<never> {
    for (;;) {
      const hasKind = await this.#watch().catch(() => true);
      await sleep(hasKind ? RETRY_MS : MISSING_KIND_RETRY_MS, undefined, { ref: false });
      this.#state = this.#load();
      void this.#state.catch(() => {}).then(() => this.changed());
    }
  }

  /** Returns false when the cluster lacks the kind, and true when the server no longer has the version. */
  async #watch(): Promise<boolean> {
    let { objects, version } = await this.#state;
    while (version !== undefined) {
      const pause = sleep(RETRY_MS, undefined, { ref: false });
      for await (const { type, object, version: next } of this.source.watch(version)) {
        if (type === "ERROR") return true;
        version = next ?? version;
        if (type === "BOOKMARK") continue;
        const { name } = object.metadata;
        if (type === "DELETED") objects.delete(name);
        else if (isDeepStrictEqual(objects.get(name), object)) continue;
        else objects.set(name, object);
        this.changed(object);
      }
      // A proxy may end every watch at once.
      await pause;
    }
    return false;
  }
}
