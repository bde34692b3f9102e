import { z } from "zod";
import { type Diagnostic, errorAt, Fault, isError, throwErrors, warningAt } from "../core/diagnostic.js";
import type { Platform } from "../core/rules.js";
import type { Kind } from "../model/config.js";
import { NO_WINDOWS } from "../platforms/h2o-windows.js";
import { toleranceRefusal } from "../platforms/kubernetes.js";

import { DEFINITIONS } from "./definitions.js";
import { type Draft, type Inputs, platformFor, SCOPE_KEYS } from "./inputs.js";
import { checkShape } from "./shape.js";
import { hasUnknown, known, UNKNOWN } from "./unknown.js";
import { checkWindows } from "./window-checks.js";

export interface Validated<K extends Kind> {
  readonly diagnostics: readonly Diagnostic[];
  readonly draft: Draft;
  /** Present when every value is known and there is no error. */
  readonly inputs?: Inputs[K];
}

const FOREIGN_KEYS = {
  h2o: ["replicas", "rule", "services", "kubeconfig", "context"],
  kubernetes: ["preset"],
} as const;

function checkScope(draft: Draft, platform: Platform | undefined): Diagnostic[] {
  if (platform === undefined) {
    // In Terraform, either of two unknown values may turn out to be null.
    if (draft.workspace === UNKNOWN || draft.namespace === UNKNOWN) return [];
    const problem = `It has ${draft.workspace === undefined ? "neither a workspace nor" : "both a workspace and"} a namespace.`;
    const fix = "Give workspace for H2O MLOps, or namespace for Kubernetes.";
    return [errorAt(["workspace"], draft.workspace, new Fault("scope", problem, fix))];
  }
  const foreign = new Fault("wrong-platform", `It does not apply in a ${SCOPE_KEYS[platform]}.`, "Remove it.");
  const diagnostics = FOREIGN_KEYS[platform]
    .filter((key) => known(draft[key]) !== undefined)
    .map((key) => errorAt([key], key === "kubeconfig" ? undefined : draft[key], foreign));
  if (!/^(workspaces\/)?default$/.test(known(draft.workspace)?.trim() ?? "")) return diagnostics;
  const personal = new Fault(
    "default-workspace",
    "This is each caller's own workspace, so CI and your colleagues would reach different ones.",
    "Write the workspace's id or display name.",
  );
  return [...diagnostics, warningAt(["workspace"], draft.workspace, personal)];
}

function checkReplicas(kind: Kind, { replicas }: Draft): Diagnostic[] {
  if (replicas === undefined) {
    const problem = "Kubernetes needs the configured count here, because the Deployment's own changes as it scales.";
    return [errorAt(["replicas"], undefined, new Fault("missing", problem, "Add it, as in replicas: 2."))];
  }
  if (kind !== "OnDemandConfig" || replicas !== 0) return [];
  return [errorAt(["replicas"], 0, new Fault("bad-count", "A request would wake nothing.", "Write 1 or more."))];
}

/** A count that is not yet known can only add refusals, so those of the known ones stand. */
function checkLevels({ replicas, windows }: Draft): Diagnostic[] {
  const given = [
    { path: ["replicas"], count: known(replicas) },
    ...(known(windows) ?? []).map((window, index) => ({
      path: ["windows", index, "desiredReplicas"],
      count: known(known(window)?.desiredReplicas),
    })),
  ];
  const counts = given.flatMap(({ count }) => count ?? []);
  return given.flatMap(({ path, count }) => {
    const refusal = count === undefined ? undefined : toleranceRefusal(count, counts);
    return refusal ? [errorAt(path, count, refusal)] : [];
  });
}

function checkDefaultTarget({ defaultTarget, detach }: Draft, platform: Platform | undefined): Diagnostic[] {
  if (known(defaultTarget) !== undefined && detach === true) {
    const problem = "An endpoint with a default target does not detach.";
    return [errorAt(["detach"], true, new Fault("default-target", problem, "Remove detach or defaultTarget."))];
  }
  if (platform !== "kubernetes" || defaultTarget !== undefined || detach) return [];
  const fault = new Fault(
    "default-target",
    "Kubernetes needs to know what serves between windows.",
    "Name a Deployment, or write detach: true to serve nothing then.",
  );
  return [errorAt(["defaultTarget"], undefined, fault)];
}

function checkHasWindows({ enabled = true, windows = [] }: Draft): Diagnostic[] {
  if (enabled !== true || known(windows)?.length !== 0) return [];
  const fault = new Fault("no-windows", `It is empty, and ${NO_WINDOWS}.`, "Add a window, or write enabled: false.");
  return [errorAt(["windows"], undefined, fault)];
}

/** Every check that needs neither a clock nor a server, in one pass. An unknown value skips only its own checks. */
export function validate<K extends Kind>(kind: K, given: object): Validated<K> {
  const { schema, purpose } = DEFINITIONS[kind];
  const { draft, diagnostics } = checkShape(schema, given);
  const platform = platformFor(draft);
  diagnostics.push(...checkScope(draft, platform));
  if (purpose === "routing") diagnostics.push(...checkDefaultTarget(draft, platform));
  else if (platform === "kubernetes") diagnostics.push(...checkReplicas(kind, draft), ...checkLevels(draft));
  if (purpose) diagnostics.push(...checkHasWindows(draft), ...checkWindows(draft, { purpose, platform }));
  const isWhole = !hasUnknown(draft) && !diagnostics.some(isError);
  return { diagnostics, draft, inputs: isWhole ? (draft as Inputs[K]) : undefined };
}

/** For a write, by when every value is known. */
export function validInputs<K extends Kind>(kind: K, given: object): Inputs[K] {
  const { inputs, diagnostics } = validate(kind, given);
  throwErrors(diagnostics);
  if (inputs === undefined) throw new Error("A write was asked for while an input is not known.");
  return inputs;
}

/** The inputs that say where a resource is. */
export function placeKeys(kind: Kind): string[] {
  return ["workspace", "namespace", DEFINITIONS[kind].parentKey, "kubeconfig", "context"];
}

/** The checks of a lookup's arguments, which only say where. */
export function validatePlace(kind: Kind, given: object): Omit<Validated<Kind>, "inputs"> {
  const { schema } = DEFINITIONS[kind];
  const place = z.strictObject(Object.fromEntries(placeKeys(kind).map((key) => [key, schema.shape[key]])));
  const { draft, diagnostics } = checkShape(place, given);
  return { draft, diagnostics: [...diagnostics, ...checkScope(draft, platformFor(draft))] };
}
