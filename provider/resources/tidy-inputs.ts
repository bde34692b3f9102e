import type { Named } from "../backends/backend.js";
import { windowName } from "../core/piece-names.js";
import type { Platform } from "../core/rules.js";
import type { Minute } from "../core/time.js";
import { DEFAULT_ZONE } from "../core/zone-name.js";
import type { Kind } from "../model/config.js";
import type { AnyInputs, AnyWindow } from "./inputs.js";
import type { AnyConfig } from "./meaning.js";
import { validate } from "./validate.js";
import { compact, inputsFor } from "./view.js";
import { weeklyForm } from "./weekly-form.js";

/** Writes each window in the weekly form where it can, which joins its pieces again. */
function wholeWindows(
  kind: Kind,
  config: AnyConfig,
  pieces: readonly AnyWindow[],
  platform: Platform,
  now: Minute,
): AnyWindow[] {
  const runs: AnyWindow[][] = [];
  for (const piece of pieces) {
    const run = runs.at(-1);
    if (run && run[0]?.name === windowName(piece.name, config.windows)) run.push(piece);
    else runs.push([piece]);
  }
  return runs.flatMap((run) => weeklyForm(kind, run, platform, now) ?? run);
}

/** Names a zone that all the windows share only once, and UTC not at all. */
function withZone(windows: readonly AnyWindow[]): AnyInputs {
  const [first, ...others] = new Set(windows.map(({ timezone }) => timezone));
  if (others.length > 0) return { windows: windows.map(compact) };
  return {
    timezone: first === DEFAULT_ZONE ? undefined : first,
    windows: windows.map((window) => compact({ ...window, timezone: undefined })),
  };
}

interface Surroundings {
  readonly platform: Platform;
  readonly deployments: readonly Named[];
  readonly now: Minute;
}

/** The inputs that ask for this config, as a person would write them. They begin with `first`, which says where. */
export function tidyInputs(kind: Kind, config: AnyConfig, first: AnyInputs, around: Surroundings): AnyInputs {
  const { enabled, windows = [], ...settings } = inputsFor(kind, config, around.deployments);
  const having = (some: readonly AnyWindow[]): AnyInputs =>
    compact({ ...first, enabled: enabled ? undefined : false, ...settings, ...(some.length > 0 && withZone(some)) });
  // A weekly window keeps the names of its pieces for itself, and a cron window may have one of them.
  const tidy = having(wholeWindows(kind, config, windows, around.platform, around.now));
  return validate(kind, tidy).inputs ? tidy : having(windows);
}
