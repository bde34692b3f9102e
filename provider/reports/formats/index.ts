import type { Report } from "../review-json.js";
import { jsonText } from "./escape.js";
import { html } from "./html.js";
import { markdown } from "./markdown.js";
import { svg } from "./svg.js";
import { type Terminal, text } from "./text.js";

const json = (report: Report): string => jsonText(report);

const FORMATS = { text, markdown, json, html, svg };

export type Format = keyof typeof FORMATS;

/** Ends in a newline. Only text looks at the terminal. */
export function render(report: Report, format: Format, terminal: Terminal = { width: 80, color: false }): string {
  return FORMATS[format](report, terminal);
}
