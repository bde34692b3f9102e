import type { Span } from "./time.js";

/** Sorted, with spans that touch or overlap joined and empty ones dropped. The other functions expect this form. */
export function union(spans: readonly Span[]): Span[] {
  const joined: Span[] = [];
  // Most lists are in order already, and this check is much quicker than a sort.
  const isSorted = spans.every((span, index) => index === 0 || (spans[index - 1] as Span).from <= span.from);
  for (const span of isSorted ? spans : spans.toSorted((a, b) => a.from - b.from)) {
    if (span.from >= span.to) continue;
    const last = joined.at(-1);
    if (last === undefined || last.to < span.from) joined.push(span);
    else if (span.to > last.to) joined[joined.length - 1] = { from: last.from, to: span.to };
  }
  return joined;
}

export function subtract(spans: readonly Span[], removed: readonly Span[]): Span[] {
  const left: Span[] = [];
  let next = 0;
  for (const span of spans) {
    let from = span.from;
    for (let cut = removed[next]; cut !== undefined && cut.from < span.to; cut = removed[++next]) {
      if (cut.from > from) left.push({ from, to: cut.from });
      from = Math.max(from, cut.to);
      if (cut.to > span.to) break;
    }
    if (from < span.to) left.push({ from, to: span.to });
  }
  return left;
}

export function clip(spans: readonly Span[], range: Span): Span[] {
  return spans
    .map(({ from, to }) => ({ from: Math.max(from, range.from), to: Math.min(to, range.to) }))
    .filter(({ from, to }) => from < to);
}

export function shift(spans: readonly Span[], by: number): Span[] {
  return spans.map(({ from, to }) => ({ from: from + by, to: to + by }));
}

export function totalMinutes(spans: readonly Span[]): number {
  return spans.reduce((sum, { from, to }) => sum + to - from, 0);
}
