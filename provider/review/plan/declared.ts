import { quote } from "../../core/text.js";
import { isUnreadable } from "../../core/window.js";
import type { ScalingWindow } from "../../core/window-types.js";
import type { Kind } from "../../model/config.js";
import { DEFINITIONS } from "../../resources/definitions.js";
import { type AnyInputs, inZone } from "../../resources/inputs.js";
import { intentOf } from "../../resources/meaning.js";
import { known } from "../../resources/unknown.js";
import type { Declared, Unchecked } from "../fleet.js";
import type { Entry, Side } from "./entries.js";
import type { Place } from "./place.js";

function settingsOf(kind: Kind, inputs: AnyInputs, place: Place) {
  const { replicas, defaultTarget, detach, timezone } = inputs;
  const windows = (inputs.windows ?? []).map((window) => inZone(window, timezone));
  switch (kind) {
    case "DeploymentSchedule":
      return { kind, replicas, windows: windows as ScalingWindow[] };
    case "OnDemandConfig": {
      const { idleSeconds, coldStartSeconds } = intentOf(inputs, ["idleSeconds", "coldStartSeconds"]);
      return { kind, replicas, idleSeconds, coldStartSeconds };
    }
    case "EndpointSchedule":
      return {
        kind,
        windows: windows.map(({ targetDeployment = "", ...window }) => ({
          ...window,
          target: place.refTo("deployment", targetDeployment),
        })),
        defaultTarget: detach
          ? null
          : defaultTarget === undefined
            ? undefined
            : place.refTo("deployment", defaultTarget),
      };
  }
}

/** One side of a resource, as a review takes it. */
export function declare(entry: Entry, side: Side, place: Place | undefined): Declared | Unchecked {
  const { kind, name, address, notes } = entry;
  const noun = DEFINITIONS[kind].parentKey;
  const written = known(side.draft[noun]);
  const parent = written === undefined ? undefined : place?.refTo(noun, written);
  const { inputs, reason = "" } = side;
  if (!inputs || !place || !parent) return { kind, name, address, notes, parent, reason };
  const unreadable = inputs.windows?.find(isUnreadable);
  if (unreadable) {
    return {
      kind,
      name,
      address,
      notes,
      parent,
      reason: `The server's window ${quote(unreadable.name)} cannot be read.`,
    };
  }
  const { enabled = true, acceptFindings } = inputs;
  const where = { platform: place.platform, scope: place.name, parent };
  return { name, address, notes, ...where, enabled, acceptFindings, ...settingsOf(kind, inputs, place) };
}
