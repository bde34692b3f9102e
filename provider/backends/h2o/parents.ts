import { z } from "zod";
import { shortId } from "../../model/ids.js";
import type { Deployment, Endpoint, Named } from "../backend.js";
import { flag, optionalText, orZero, text } from "./replies.js";

// Workspaces, deployments and endpoints as H2O spells them. Only these fields are kept: a reply can hold a passphrase.

const GPU = "nvidia.com/gpu";

const names = { name: z.string().startsWith("workspaces/"), displayName: text };
const named = ({ name, displayName }: { name: string; displayName: string }): Named => ({
  id: name,
  name: displayName || shortId(name),
});

const counts = { replicas: z.int().nullish(), previousReplicas: z.int().nullish() };
const runningReplicas = orZero(z.int(), 0);
const quantities = z.object({ [GPU]: z.coerce.string().nullish() }).nullish();
const requirements = z.object({ requests: quantities, limits: quantities }).nullish();

const model = z
  .object({
    kubernetesResourceSpec: z.object({ ...counts, kubernetesResourceRequirements: requirements }).nullish(),
    runningReplicas,
  })
  .transform(({ kubernetesResourceSpec: spec, runningReplicas }) => {
    const { requests, limits } = spec?.kubernetesResourceRequirements ?? {};
    const gpus = Number(requests?.[GPU] ?? limits?.[GPU] ?? 0);
    return { replicas: spec?.replicas, previousReplicas: spec?.previousReplicas, runningReplicas, gpus };
  });
type Element = z.output<typeof model>;

/** A pause rewrites the count to 0 and saves the old one. */
function configuredCount({ replicas, previousReplicas }: Element, paused: boolean): number | undefined {
  const count = paused ? previousReplicas : (replicas ?? 1);
  return typeof count === "number" && count >= 0 ? count : undefined;
}

export const workspace: z.ZodType<Named> = z.object(names).transform(named);

export const deployment: z.ZodType<Deployment> = z
  .object({
    ...names,
    paused: flag,
    single: model.nullish(),
    split: z.object({ splitElements: z.array(model).nullish() }).nullish(),
    shadow: z.object({ primaryElement: model.nullish(), secondaryElement: model.nullish() }).nullish(),
    external: z.object({ ...counts, runningReplicas }).nullish(),
  })
  .transform((reply) => {
    const { paused, single, split, shadow, external } = reply;
    const elements = [single, ...(split?.splitElements ?? []), shadow?.primaryElement, shadow?.secondaryElement]
      .concat(external && { replicas: undefined, previousReplicas: undefined, ...external, gpus: 0 })
      .filter((element) => element !== undefined && element !== null);
    const counts = elements.map((element) => configuredCount(element, paused));
    // One replica of a split or a shadow is a pod of each model, which only holds while their counts agree.
    const gpus = elements.reduce((sum, element) => sum + element.gpus, 0);
    const knowsGpus = elements.length > 0 && Number.isFinite(gpus) && (gpus === 0 || new Set(counts).size === 1);
    return {
      ...named(reply),
      paused,
      // H2O's own verdict would cost a request for each deployment.
      healthy: !paused && elements.length > 0 && elements.every((element) => element.runningReplicas > 0),
      replicas: counts[0],
      runningReplicas: elements[0]?.runningReplicas,
      gpus: knowsGpus ? gpus : undefined,
    };
  });

export const endpoint: z.ZodType<Endpoint> = z
  .object({ ...names, path: optionalText, target: optionalText, effectiveTarget: optionalText })
  .transform((reply) => ({
    ...named(reply),
    path: reply.path,
    defaultTarget: reply.target,
    effectiveTarget: reply.effectiveTarget,
  }));

export const endpointReply: z.ZodType<Endpoint> = z.object({ endpoint }).transform((reply) => reply.endpoint);
export const deploymentReply: z.ZodType<Deployment> = z.object({ deployment }).transform((reply) => reply.deployment);
export const workspaceReply: z.ZodType<Named> = z.object({ workspace }).transform((reply) => reply.workspace);
