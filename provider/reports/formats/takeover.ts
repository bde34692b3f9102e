import { printable } from "../../core/text.js";
import type { ImportedResource } from "../import.js";

/** The lines of the comment above an imported resource that takes over an autoscaler. */
export function takeoverInWords({ takesOver, notes = [] }: ImportedResource): string[] {
  return takesOver ? [`This takes over the ${takesOver}.`, ...notes].map(printable) : [];
}
