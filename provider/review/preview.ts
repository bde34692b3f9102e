import { formatMinute, horizonFrom, minuteOf } from "../core/time.js";
import { DEFAULT_ZONE } from "../core/zone-name.js";
import type { Kind } from "../model/config.js";
import { type Found, firstTime, isAccepted } from "./findings/found.js";
import { findIn } from "./findings/index.js";
import { entryOf } from "./plan/entries.js";
import { fleetsOf } from "./plan/fleets.js";
import type { Given } from "./plan/planned.js";
import { sidesOf } from "./subjects.js";

/** A resource as a running program knows it. */
export interface Noted {
  readonly kind: Kind;
  readonly name: string;
  /** With `UNKNOWN` for each that is secret or not known yet. */
  readonly inputs: Given;
  /** Its own kubeconfig, if it has one. It is only compared with those of the others. */
  readonly cluster?: unknown;
  /** Known when the preview leaves the resource as it is. */
  readonly state?: string;
}

/** A resource's own check gives these whenever its windows are to be written. */
const GIVEN_BY_CHECK: readonly Found["code"][] = ["clock-change", "engine-disagreement"];

function messageOf(found: Found): string {
  const { code, problem, fix, resources } = found;
  if (GIVEN_BY_CHECK.includes(code)) return `${problem} ${fix} [${code}]`;
  const windows = resources.flatMap((resource): readonly { timezone?: string }[] =>
    "windows" in resource ? resource.windows : [],
  );
  const zone = windows[0]?.timezone ?? DEFAULT_ZONE;
  return `${problem} First on ${formatMinute(firstTime(found), zone)} (${zone}). ${fix} [${code}]`;
}

/** The findings that are not accepted, from the program and its state alone. */
export async function previewWarnings<Note extends Noted>(
  notes: readonly Note[],
  now: Date,
): Promise<{ note: Note; message: string }[]> {
  const clusters = new Map(notes.map(({ cluster }, index) => [cluster, index]));
  const entries = notes.map(({ kind, name, inputs, cluster, state }, index) => {
    // Two clusters can have the same names in them.
    const own =
      cluster === undefined ? inputs : { ...inputs, context: `${clusters.get(cluster)} ${String(inputs.context)}` };
    const stored = state === undefined ? undefined : { inputs, state };
    return { ...entryOf({ kind, name, address: String(index), inputs: own, stored }), before: undefined };
  });
  const { after } = sidesOf(await fleetsOf(entries, undefined));
  return Array.from(findIn(after, horizonFrom(minuteOf(now))), (found) => {
    const note = notes[Number(found.resources[0].address)] as Note;
    const isRepeat = note.state === undefined && GIVEN_BY_CHECK.includes(found.code);
    return isRepeat || isAccepted(found) ? [] : [{ note, message: messageOf(found) }];
  }).flat();
}
