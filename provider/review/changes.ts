import { subtract } from "../core/spans.js";
import { plural, printable } from "../core/text.js";
import { overlay, spansWhere, timeline } from "../core/timeline.js";
import { openSpans } from "../core/window.js";
import { timingMeaning } from "../core/window-meaning.js";
import type { ScalingWindow, Window } from "../core/window-types.js";
import type { Change, Side, Track } from "../reports/review-json.js";
import { type Behaviour, routingOf, scalingOf, valuesOver } from "./behaviour.js";
import { byName } from "./by-name.js";
import { leftBehind, timeoutChanges } from "./consequences.js";
import type { Declared, TargetWindow } from "./fleet.js";
import { spelling } from "./spelling.js";
import { type Router, resourcesOf, type Subjects, type Workload } from "./subjects.js";
import { usageOf } from "./usage.js";
import type { View } from "./view.js";
import { type Contrast, differenceInWords } from "./words.js";

export interface ChangeOptions {
  readonly view: View;
  readonly gpuHourPrice?: number;
  /** Also list a resource that is only written or named differently. */
  readonly respellings: boolean;
  readonly contrast: Contrast;
}

type AnyWindow = ScalingWindow | TargetWindow;
type AnyBehaviour = Behaviour<AnyWindow, { readonly label: string }>;

const asked = (window: AnyWindow): string | number => ("target" in window ? window.target.id : window.desiredReplicas);

function fingerprint(resource: Declared, respellings: boolean): string {
  const { enabled, name } = resource;
  const head = [enabled, respellings && name];
  if (resource.kind === "OnDemandConfig") {
    return JSON.stringify([head, resource.replicas, resource.idleSeconds, resource.coldStartSeconds]);
  }
  const timing = respellings ? spelling : timingMeaning;
  const windows = resource.windows.map((window) => JSON.stringify([window.name, timing(window), asked(window)]));
  if (resource.kind === "EndpointSchedule") return JSON.stringify([head, resource.defaultTarget?.id, windows]);
  return JSON.stringify([head, resource.replicas, respellings ? windows : windows.sort()]);
}

function resourceActions(before: Declared[], after: Declared[], respellings: boolean): Change["resources"] {
  const ofKind = (resources: Declared[], { kind }: Declared) => resources.find((other) => other.kind === kind);
  const named = ({ kind, name, address }: Declared) => ({ kind, name, address });
  return [
    ...after.map((resource) => {
      const was = ofKind(before, resource);
      const same = was && fingerprint(was, respellings) === fingerprint(resource, respellings);
      return { ...named(resource), action: same ? "same" : was ? "update" : "create" } as const;
    }),
    ...before.filter((was) => !ofKind(after, was)).map((was) => ({ ...named(was), action: "delete" }) as const),
  ];
}

function tracksOf({ windows, winner }: AnyBehaviour, view: View): Pick<Side, "windows" | "overlaps"> {
  const winners = timeline(windows, view.week, winner);
  const tracks = windows.map((window): Track => {
    // Scaling windows that tie are all in force.
    const wins = (other?: AnyWindow): boolean =>
      other === window || (other !== undefined && !("target" in window) && asked(other) === asked(window));
    const open = openSpans(window, view.week);
    const overruled = subtract(open, spansWhere(winners, wins));
    return {
      name: window.name,
      ...("target" in window
        ? { label: printable(window.target.name), target: window.target.id }
        : { label: plural(window.desiredReplicas, "replica"), desiredReplicas: window.desiredReplicas }),
      inForce: view.inWeek(subtract(open, overruled)),
      overruled: view.inWeek(overruled),
    };
  });
  // A count over a zero window is how "off, except then" is written.
  const crowded = timeline(windows, view.week, (open) => open.filter((one) => asked(one) !== 0).length > 1);
  return { windows: tracks, overlaps: view.inWeek(spansWhere(crowded, Boolean)) };
}

function behaviourOf(subject: Workload | Router, { workloads }: Subjects): AnyBehaviour {
  return (subject.type === "endpoint" ? routingOf(subject, workloads) : scalingOf(subject)) as AnyBehaviour;
}

function sideOf(subject: Workload | Router, named: Subjects, { view, gpuHourPrice }: ChangeOptions): Side | null {
  if (subject.opaque) return null;
  const start = view.week.from;
  const effective = <W extends Window, Value>(behaviour: Behaviour<W, Value>) =>
    valuesOver(behaviour, view.week).map(({ from, to, value }) => ({ from: from - start, to: to - start, ...value }));
  const tracks = tracksOf(behaviourOf(subject, named), view);
  if (subject.type === "endpoint") return { ...tracks, effective: effective(routingOf(subject, named.workloads)) };
  const scaling = scalingOf(subject);
  const usage = usageOf(valuesOver(scaling, view.week), subject.gpus, gpuHourPrice);
  return { ...tracks, effective: effective(scaling), usage };
}

function changeOf<S extends Workload | Router>(
  before: S,
  after: S,
  named: Subjects,
  options: ChangeOptions,
): Change | undefined {
  const { view, respellings, contrast } = options;
  const [was, now] = [resourcesOf(before), resourcesOf(after)];
  const notes = [...new Set([...was, ...now].flatMap((resource) => resource.notes ?? []))];
  // A resource that cannot be read is missing from its side, and is neither new nor removed for that.
  const resources = resourceActions(was, now, respellings).map((resource) => {
    const hidden = resource.action === "create" ? before.opaque : resource.action === "delete" && after.opaque;
    return hidden ? ({ ...resource, action: "update" } as const) : resource;
  });
  if (notes.length === 0 && resources.every(({ action }) => action === "same")) return undefined;

  const { type, id, name, platform, scope } = after;
  const common = { subject: { type, id, name, platform, scope }, resources };
  const sides = { before: sideOf(before, named, options), after: sideOf(after, named, options) };
  if (before.opaque || after.opaque) {
    const words = ["Not checked: it depends on a value that is not known"];
    return { ...common, behaviour: "not-checked", words, notes, ...sides, changed: [] };
  }

  const [old, current] = [behaviourOf(before, named), behaviourOf(after, named)];
  const difference = differenceInWords(old, current, view, contrast);
  const lines = [...difference.lines];
  if (before.type === "deployment" && after.type === "deployment") {
    lines.push(...timeoutChanges(before, after, contrast));
    if (after.paused) notes.push("It is paused: it runs nothing, and its schedule waits until it is resumed.");
  }
  const pairs = overlay(valuesOver(old, view.week), valuesOver(current, view.week));
  return {
    ...common,
    behaviour: lines.length > 0 ? "changed" : "same",
    words: [...(lines.length > 0 ? lines : ["No change in behaviour"]), ...leftBehind(before, after)],
    notes: [...notes, ...difference.notes],
    ...sides,
    changed: view.inWeek(spansWhere(pairs, ([first, second]) => first !== second)),
  };
}

const RANKS = { changed: 0, "not-checked": 1, same: 2 };

/** Those that change behaviour come first, and within a workspace the endpoints. */
export function changesOf(before: Subjects, after: Subjects, options: ChangeOptions): Change[] {
  const changes = [
    ...[...after.routers].map(([id, router]) => changeOf(before.routers.get(id) as Router, router, after, options)),
    ...[...after.workloads].map(([id, one]) => changeOf(before.workloads.get(id) as Workload, one, after, options)),
  ];
  return changes
    .filter((change) => change !== undefined)
    .sort(
      (a, b) =>
        RANKS[a.behaviour] - RANKS[b.behaviour] ||
        byName(a.subject.scope, b.subject.scope) ||
        byName(b.subject.type, a.subject.type) ||
        byName(a.subject.name, b.subject.name),
    );
}
