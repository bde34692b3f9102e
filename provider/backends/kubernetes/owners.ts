// Which resource owns a config. The owner has an annotation of its own on the object that holds the config, so an
// object with no owner is as earlier releases wrote it, and their controllers pass the annotation through.

import { z } from "zod";
import type { Kind } from "../../model/kinds.js";
import { shortId } from "../../model/parents.js";
import type { Owners } from "../backend.js";
import { type Annotation, formatAnnotation, PREFIX, readAnnotation, withKeys } from "./annotations.js";
import { type Cluster, retryOnConflict } from "./cluster.js";
import { type KubeObject, namespaceOf, type Resource, SCALED_OBJECTS } from "./objects.js";
import { HTTP_ROUTES } from "./routing/http-route.js";
import { type DeploymentRef, getManagedObject } from "./scaling/scaled-object.js";

const NAMES: Readonly<Record<Kind, string>> = {
  DeploymentSchedule: "deployment-schedule",
  EndpointSchedule: "endpoint-schedule",
  OnDemandConfig: "on-demand-config",
};

const schema = z.object({ id: z.string() });

function annotationOf(kind: Kind): Annotation<z.infer<typeof schema>> {
  return { key: `${PREFIX}${NAMES[kind]}-owner`, version: 1, schema };
}

const resourceOf = (kind: Kind): Resource => (kind === "EndpointSchedule" ? HTTP_ROUTES : SCALED_OBJECTS);

function ownerOf(kind: Kind, object: KubeObject): string | undefined {
  return readAnnotation(resourceOf(kind), object, annotationOf(kind))?.value.id;
}

export function kubernetesOwners(cluster: Cluster, refOf: (id: string) => DeploymentRef): Owners {
  const fetch = (kind: Kind, parentId: string): Promise<KubeObject | undefined> =>
    kind === "EndpointSchedule"
      ? cluster.get(HTTP_ROUTES, namespaceOf(parentId), shortId(parentId))
      : getManagedObject(refOf(parentId));

  const update = (kind: Kind, parentId: string, next: (owner?: string) => string | undefined): Promise<void> =>
    retryOnConflict(async () => {
      const object = await fetch(kind, parentId);
      if (object === undefined) return;
      const owner = ownerOf(kind, object);
      const id = next(owner);
      if (id === owner) return;
      const annotation = annotationOf(kind);
      const text = id && formatAnnotation(annotation, { id });
      const annotations = withKeys(object.metadata.annotations, { [annotation.key]: text });
      await cluster.replace(resourceOf(kind), { ...object, metadata: { ...object.metadata, annotations } });
    });

  return {
    async read(kind, parentId) {
      const object = await fetch(kind, parentId);
      return object && ownerOf(kind, object);
    },
    set: (kind, parentId, ownerId) => update(kind, parentId, () => ownerId),
    clear: (kind, parentId, ownerId) => update(kind, parentId, (owner) => (owner === ownerId ? undefined : owner)),
  };
}
