import type { Named } from "../backends/backend.js";
import { formatDuration } from "../core/duration.js";
import { sourceOf } from "../core/piece-names.js";
import { cronMeaning, timingMeaning } from "../core/window-meaning.js";
import { isCronTiming } from "../core/window-types.js";
import { zoneMeaning } from "../core/zone-name.js";
import type { Kind } from "../model/config.js";
import { DEFINITIONS } from "./definitions.js";
import type { AnyInputs, AnyWindow } from "./inputs.js";
import { type AnyConfig, type ConfigWindow, differing, type Field, managedFields } from "./meaning.js";
import { matching, referenceTo } from "./names.js";

// From a server's config back to inputs.

/** Drops the keys that have no value. */
export function compact<T extends object>(object: T): T {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as T;
}

export function windowInput(window: ConfigWindow, deployments: readonly Named[]): AnyWindow {
  const { name, startCron, endCron, timezone, desiredReplicas, target } = window;
  const targetDeployment = target && referenceTo(target, deployments);
  return compact({ name, startCron, endCron, timezone, desiredReplicas, targetDeployment });
}

function fieldInputs(config: AnyConfig, field: Field, deployments: readonly Named[]): AnyInputs {
  const duration = (seconds?: number): string | undefined => (seconds ? formatDuration(seconds) : undefined);
  const { windows, defaultTarget } = config;
  switch (field) {
    case "windows":
      return { windows: windows?.map((window) => windowInput(window, deployments)) };
    case "defaultTarget":
      return defaultTarget
        ? { defaultTarget: referenceTo(defaultTarget, deployments), detach: undefined }
        : { defaultTarget: undefined, detach: true };
    case "idleSeconds":
      return { idleTimeout: duration(config.idleSeconds) };
    case "coldStartSeconds":
      return { coldStartTimeout: duration(config.coldStartSeconds) };
    default:
      return { [field]: config[field] };
  }
}

/** The inputs that ask for this config, apart from those that say where. `deployments` give its targets' names. */
export function inputsFor(kind: Kind, config: AnyConfig, deployments: readonly Named[]): AnyInputs {
  return compact(
    Object.assign({}, ...DEFINITIONS[kind].fields.map((field) => fieldInputs(config, field, deployments))),
  );
}

interface Comparison {
  readonly inputs: AnyInputs;
  readonly applied: AnyConfig;
  readonly live: AnyConfig;
  readonly deployments: readonly Named[];
}

/** Whether a target as written still means `id`. While it matches two deployments or none, it keeps the id it had. */
function stillMeans(written: string, id: string, appliedId: string | undefined, list: readonly Named[]): boolean {
  const matches = matching(written, list);
  return id === (matches.length === 1 ? matches[0]?.id : appliedId);
}

/** One declared window as the server has it now: as written, apart from what was changed. */
function viewWindow(
  declared: AnyWindow,
  pieces: ConfigWindow[],
  { inputs, applied, deployments }: Comparison,
): AnyWindow[] {
  const sent = (applied.windows ?? []).filter(({ name }) => sourceOf(name, inputs.windows ?? []) === declared);
  const timings = (windows: ConfigWindow[]): string =>
    windows
      .map((w) => `${w.name} ${timingMeaning(w)}`)
      .sort()
      .join();
  const [first, before] = [pieces[0] as ConfigWindow, sent[0]];
  const isUniform = pieces.every((w) => w.desiredReplicas === first.desiredReplicas && w.target === first.target);
  const isRetimed = timings(pieces) !== timings(sent);
  const isOneCron = isCronTiming(declared) && pieces.length === 1;
  if (!isUniform || (isRetimed && !isOneCron)) return pieces.map((w) => windowInput(w, deployments));

  const now = windowInput(first, deployments);
  const edits: Record<string, unknown> = {};
  if (first.desiredReplicas !== before?.desiredReplicas) edits.desiredReplicas = first.desiredReplicas;
  if (first.target && !stillMeans(declared.targetDeployment ?? "", first.target, before?.target, deployments)) {
    edits.targetDeployment = now.targetDeployment;
  }
  for (const key of isRetimed ? (["startCron", "endCron", "timezone"] as const) : []) {
    const meaning = key === "timezone" ? zoneMeaning : cronMeaning;
    if (before === undefined || meaning(first[key]) !== meaning(before[key])) edits[key] = first[key];
  }
  return [{ ...declared, ...edits }];
}

function viewWindows(kind: Kind, comparison: Comparison): AnyWindow[] {
  const declared = comparison.inputs.windows ?? [];
  const live = (comparison.live.windows ?? []).map((piece) => ({ piece, source: sourceOf(piece.name, declared) }));
  // The order of scaling windows means nothing, so they keep the user's.
  const rank = ({ source }: (typeof live)[number]): number => (source ? declared.indexOf(source) : declared.length);
  if (DEFINITIONS[kind].purpose === "scaling") live.sort((a, b) => rank(a) - rank(b));

  const runs: { source?: AnyWindow; pieces: ConfigWindow[] }[] = [];
  for (const { piece, source } of live) {
    const last = runs.at(-1);
    if (last && last.source === source) last.pieces.push(piece);
    else runs.push({ source, pieces: [piece] });
  }
  return runs.flatMap(({ source, pieces }) =>
    source ? viewWindow(source, pieces, comparison) : pieces.map((piece) => windowInput(piece, comparison.deployments)),
  );
}

/** The user's inputs, changed only where the server has drifted from them, or where a target's name has a new owner. */
export function viewOf(kind: Kind, comparison: Comparison): AnyInputs {
  const { inputs, applied, live, deployments } = comparison;
  const edits = managedFields(kind, inputs).map((field): AnyInputs => {
    const isEdited = differing(kind, applied, live, [field]).length > 0;
    if (field === "windows") {
      const windows = viewWindows(kind, comparison);
      const isRebound = live.windows?.some(({ name, target }) => {
        const written = sourceOf(name, inputs.windows ?? [])?.targetDeployment;
        return written && target && !stillMeans(written, target, target, deployments);
      });
      return isEdited || isRebound ? { windows } : {};
    }
    if (field === "defaultTarget" && inputs.defaultTarget && live.defaultTarget) {
      if (stillMeans(inputs.defaultTarget, live.defaultTarget, applied.defaultTarget, deployments)) return {};
    } else if (!isEdited) return {};
    return fieldInputs(live, field, deployments);
  });
  return compact(Object.assign({}, inputs, ...edits));
}
