import { quote } from "../core/text.js";
import type { Segment, Timeline } from "../core/timeline.js";

// A metric that moves a deployment's count. Beside it, each count of a schedule is a floor, and has a ceiling.
// Stored objects are generated from these rules, so a change to one needs a new format version.

/** One of KEDA's own triggers. */
export interface AutoscalingTrigger {
  readonly type: string;
  readonly name?: string;
  readonly metadata: Readonly<Record<string, string>>;
  readonly metricType?: string;
  readonly useCachedMetrics?: boolean;
  readonly authenticationRef?: { readonly name: string; readonly kind?: string };
}

export interface Autoscaling {
  /** The ceiling, unless a window or an exception has its own. */
  readonly maxReplicas: number;
  /** How long to wait before scaling down. */
  readonly stabilizationSeconds: number;
  readonly triggers: readonly AutoscalingTrigger[];
}

export const DEFAULT_STABILIZATION_SECONDS = 300;

/** A window, an exception, or the default count. */
export interface Bounds {
  readonly desiredReplicas: number;
  readonly maxReplicas?: number;
}

/** `cpu` and `memory` measure running pods. So they cannot start a deployment that has none. */
export function measuresPods({ type }: Pick<AutoscalingTrigger, "type">): boolean {
  return type === "cpu" || type === "memory";
}

const CREDENTIAL_KEY = /(password|secret|token|credentials|connection(string)?|(^|api|query|client|access)key)$/i;
const CREDENTIAL_IN_TEXT = /(^|\/\/)[^\s/@:]*:[^\s/@]+@|(authorization|password|secret|token|key|sig)=/i;

/** Whether a setting in a trigger's metadata is a credential, or has one inside, as a URL or a header can. */
export function holdsCredential(key: string, value: string): boolean {
  return CREDENTIAL_KEY.test(key) || (!/query$/i.test(key) && CREDENTIAL_IN_TEXT.test(value));
}

const SURELY_CREDENTIAL_KEY = /(password|token|clientsecret|apikey)$/i;

/** Narrower than `holdsCredential`, because it refuses a program. */
export function isSurelyCredential(key: string, value: string): boolean {
  return (SURELY_CREDENTIAL_KEY.test(key) && value !== "") || /^\w[\w+]{0,20}:\/\/[^\s/@:]*:[^\s/@]+@/.test(value);
}

/** For text that is printed. `leftOut` has a sentence for each setting that is missing from the result. */
export function withoutCredentials(autoscaling: Autoscaling): { autoscaling: Autoscaling; leftOut: string[] } {
  const leftOut: string[] = [];
  const triggers = autoscaling.triggers.map((trigger) => {
    const settings = Object.entries(trigger.metadata);
    for (const [key] of settings.filter(([key, value]) => holdsCredential(key, value))) {
      leftOut.push(
        `The setting ${quote(key)} of its ${quote(trigger.type)} trigger may hold a credential, so it is left out here.`,
      );
    }
    return {
      ...trigger,
      metadata: Object.fromEntries(settings.filter(([key, value]) => !holdsCredential(key, value))),
    };
  });
  return { autoscaling: { ...autoscaling, triggers }, leftOut };
}

/** The most replicas that can run within these bounds. */
export function ceilingOf(
  { desiredReplicas, maxReplicas }: Bounds,
  autoscaling: Autoscaling,
  isOnDemand: boolean,
): number {
  if (autoscaling.triggers.length === 0) return desiredReplicas;
  const nothingCanStartIt = desiredReplicas === 0 && !isOnDemand && autoscaling.triggers.every(measuresPods);
  return nothingCanStartIt ? 0 : Math.max(desiredReplicas, maxReplicas ?? autoscaling.maxReplicas);
}

/** Of open windows with the same floor, the first wins. In this order, that is the one with the highest ceiling. */
export function highestCeilingFirst<W extends Bounds>(windows: readonly W[], autoscaling?: Autoscaling): readonly W[] {
  if (!autoscaling) return windows;
  const ceiling = ({ maxReplicas = autoscaling.maxReplicas }: W): number => maxReplicas;
  return windows.toSorted((a, b) => ceiling(b) - ceiling(a));
}

/** An override gets the highest ceiling of those in force, so that it never takes capacity away. Zero turns it off. */
export function overrideBounds(
  count: number,
  autoscaling: Autoscaling | undefined,
  inForce: readonly Bounds[],
): Bounds {
  if (!autoscaling) return { desiredReplicas: count };
  const highest = Math.max(autoscaling.maxReplicas, ...inForce.flatMap(({ maxReplicas }) => maxReplicas ?? []));
  return { desiredReplicas: count, maxReplicas: count === 0 ? 0 : highest };
}

/** At each minute, the highest value of that minute and the `minutes` before it. The result starts that much later. */
export function highestOfLast<Value>(
  minutes: number,
  asked: Timeline<Value>,
  higher: (one: Value, other: Value) => Value,
): Timeline<Value> {
  const held: Segment<Value>[] = [];
  const end = asked.at(-1)?.to ?? 0;
  let [oldest, newest] = [0, 0];
  const segment = (index: number): Segment<Value> => asked[index] as Segment<Value>;
  for (let from = (asked[0]?.from ?? 0) + minutes; from < end; ) {
    while (segment(oldest).to + minutes <= from) oldest++;
    while (segment(newest).to <= from) newest++;
    const to = Math.min(segment(oldest).to + minutes, segment(newest).to);
    const value = asked
      .slice(oldest, newest + 1)
      .map((each) => each.value)
      .reduce((one, other) => higher(one, other));
    const last = held.at(-1)?.value === value ? held.pop() : undefined;
    held.push({ from: last?.from ?? from, to, value });
    from = to;
  }
  return held;
}
