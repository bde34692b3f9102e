import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";

// Text in a grid of cells, where a character can be two cells wide and a colour takes none.

const graphemes = new Intl.Segmenter();

export function shorten(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  let kept = "";
  for (const { segment } of graphemes.segment(text)) {
    if (stringWidth(kept + segment) >= width) break;
    kept += segment;
  }
  return `${kept}…`;
}

export function padEnd(text: string, width: number): string {
  return text + " ".repeat(Math.max(0, width - stringWidth(text)));
}

/** Lines of at most `width`, the first after `lead` and the others under it. */
export function wrap(text: string, width: number, lead = ""): string[] {
  const indent = stringWidth(lead);
  if (indent + stringWidth(text) <= width) return [lead + text];
  return wrapAnsi(text, width - indent, { hard: true })
    .split("\n")
    .map((line, index) => (index === 0 ? lead : " ".repeat(indent)) + line);
}

/** As many items to a line as fit, with none of them broken unless it is too long by itself. */
export function flow(items: readonly string[], width: number, lead = "", gap = "   "): string[] {
  const lines: string[] = [];
  for (const item of items) {
    const joined = lines.length > 0 && `${lines.at(-1)}${gap}${item}`;
    if (joined && stringWidth(joined) <= width) lines[lines.length - 1] = joined;
    else lines.push(...wrap(item, width, lead));
  }
  return lines;
}
