import type { Segment, Timeline } from "../core/timeline.js";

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
