import type { Live } from "../backends/backend.js";
import { quote } from "../core/text.js";
import type { Kind } from "../model/config.js";
import type { BrokenTarget } from "./targets.js";

// What drift, status and import all say of a live config.

export function brokenInWords({ window, target, state }: BrokenTarget): string {
  const user = window === undefined ? "The default target is" : `The window ${quote(window)} routes to`;
  return `${user} ${quote(target)}, which is ${state}.`;
}

export function handEditsInWords(live: Live<Kind> | undefined): string[] {
  return (live?.handEdits ?? []).map((edit) => `Edited by hand: ${edit}.`);
}

export function troubleInWords(live: Live<Kind> | undefined): string[] {
  const trouble = live?.trouble;
  return trouble ? [`${trouble.problem} ${trouble.fix} [${trouble.code}]`] : [];
}
