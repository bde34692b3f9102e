import type { Colors } from "picocolors/types.js";
import stringWidth from "string-width";
import { printable } from "../../core/text.js";
import type { Span } from "../../core/time.js";
import type { Count, Side, Target, Week } from "../review-json.js";
import { type Chart, isCount, letterOf, OVERRULED } from "./chart.js";
import { flow, padEnd, shorten } from "./columns.js";
import { dateInWords } from "./phrases.js";

type Stretch = Count | Target;
type Paint = (text: string) => string;
type Cell = { readonly sign: string; readonly paint: Paint };

interface Signs {
  readonly inForce: string;
  readonly overruled: string;
  count(count: number, counts: readonly number[]): string;
}

const BARS = "▁▂▃▄▅▆▇█";

/** In proportion, except that no two counts share a height while there are heights enough. */
function bar(count: number, counts: readonly number[]): string {
  const above = counts.filter((other) => other > 0);
  let height = 0;
  for (const [index, other] of above.entries()) {
    const fair = Math.ceil((BARS.length * other) / (above.at(-1) as number));
    const room = BARS.length - (above.length - 1 - index);
    height = above.length > BARS.length ? fair : Math.min(Math.max(fair, height + 1), room);
    if (other === count) break;
  }
  return BARS[height - 1] as string;
}

export const SIGNS = {
  terminal: { inForce: "━", overruled: "┄", count: bar },
  /** Those that every monospaced font has, so that a browser keeps the columns. */
  web: { inForce: "═", overruled: "-", count: (count) => (count > 9 ? "+" : String(count)) },
} satisfies Record<string, Signs>;

export interface TextChartOptions {
  readonly width: number;
  readonly colors: Colors;
  readonly signs: Signs;
}

const INDENT = "  ";
const CELLS_A_DAY = [24, 12, 8, 6, 4, 3];
const [SHORTEST_LABEL, LONGEST_LABEL] = [9, 24];
const MOST_TRACKS = 12;
const MARKS = { change: ["^", "cyan"], warning: ["!", "yellow"], error: ["X", "red"] } as const;

/** Draws charts of one week in characters. */
export class TextCharts {
  private readonly perDay: number;
  private readonly cells: readonly Span[];
  private readonly room: number;
  private readonly blank: Cell = { sign: " ", paint: String };

  constructor(
    private readonly week: Week,
    private readonly options: TextChartOptions,
  ) {
    const room = (perDay: number): number => options.width - INDENT.length - 1 - (7 * perDay + 8);
    const perDay = CELLS_A_DAY.find((cells) => room(cells) >= SHORTEST_LABEL + cells / 2) ?? 3;
    [this.perDay, this.room] = [perDay, Math.min(room(perDay), LONGEST_LABEL)];
    this.cells = week.days.flatMap(({ from, to }) => {
      const edge = (cell: number): number => from + Math.round(((to - from) * cell) / perDay);
      return Array.from({ length: perDay }, (_, cell) => ({ from: edge(cell), to: edge(cell + 1) }));
    });
  }

  /** For each cell, the span that fills the most of it, if any touches it. */
  private sample<S extends Span>(spans: readonly S[]): (S | undefined)[] {
    let next = 0;
    return this.cells.map(({ from, to }) => {
      while ((spans[next]?.to ?? Infinity) <= from) next++;
      let [best, most]: [S | undefined, number] = [undefined, 0];
      for (let index = next, span = spans[index]; span && span.from < to; span = spans[++index]) {
        const filled = Math.min(to, span.to) - Math.max(from, span.from);
        if (filled > most) [best, most] = [span, filled];
      }
      return best;
    });
  }

  private row(cells: readonly Cell[]): string {
    const rule = this.options.colors.dim("│");
    let [line, run] = [rule, ""];
    for (const [index, { sign, paint }] of cells.entries()) {
      const endsDay = (index + 1) % this.perDay === 0;
      run += sign;
      if (!endsDay && cells[index + 1]?.paint === paint) continue;
      [line, run] = [line + paint(run) + (endsDay ? rule : ""), ""];
    }
    return line;
  }

  private dayNames(): string {
    const names = this.week.days.map(({ date }) => dateInWords(date).replace(/ .*-/, " "));
    return names.map((name) => ` ${padEnd(name.slice(0, this.perDay >= 6 ? 6 : 3), this.perDay)}`).join("");
  }

  private paintOf(target: string | undefined, chart: Chart): Paint {
    const { blue, magenta, green, cyan, yellow } = this.options.colors;
    return [blue, magenta, green, cyan, yellow][(chart.targets.get(target ?? "") ?? 0) % 5] as Paint;
  }

  private outcome(stretch: Stretch, chart: Chart): Cell {
    const { colors, signs } = this.options;
    if (!isCount(stretch)) {
      const { state, target } = stretch;
      if (state !== "routed")
        return state === "unknown" ? { sign: "?", paint: colors.dim } : { sign: "·", paint: colors.red };
      return {
        sign: letterOf(chart.targets.get(target ?? "") ?? 0),
        paint: this.paintOf(target, chart),
      };
    }
    const { least, most } = stretch;
    if (least === null) return { sign: "?", paint: colors.dim };
    if (least !== most) return { sign: least === 0 ? "░" : "▒", paint: colors.blue };
    return most === 0
      ? { sign: "·", paint: colors.dim }
      : { sign: signs.count(least, chart.counts), paint: colors.blue };
  }

  /** What each panel shows in each cell. A difference too short to fill a cell is given one in the second panel. */
  private outcomes({ panels, marks }: Chart): Stretch[][] {
    const samples = panels.map(({ side }) => this.sample<Stretch>(side.effective) as Stretch[]);
    const [before, after] = samples;
    if (!before || !after) return samples;
    const differences = this.sample(marks.find(({ tone }) => tone === "change")?.spans ?? []);
    const seen = new Set(differences.filter((_, cell) => before[cell]?.label !== after[cell]?.label));
    for (const [cell, difference] of differences.entries()) {
      if (!difference || seen.has(difference)) continue;
      const at = Math.max(difference.from, this.cells[cell]?.from ?? 0);
      const stretch = panels[1]?.side.effective.find(({ to }) => to > at);
      if (!stretch || stretch.label === after[cell]?.label) continue;
      after[cell] = stretch;
      seen.add(difference);
    }
    return samples;
  }

  private panel(
    side: Side,
    stretches: readonly Stretch[],
    chart: Chart,
    key: (cell: Cell, meaning: string) => Cell,
  ): [string, string][] {
    const { colors, signs } = this.options;
    const rows = side.windows
      .slice(0, MOST_TRACKS)
      .map(({ name, target, desiredReplicas, inForce, overruled }): [string, string] => {
        const wins = { sign: signs.inForce, paint: desiredReplicas === 0 ? colors.gray : this.paintOf(target, chart) };
        const loses = { sign: signs.overruled, paint: colors.dim };
        const spans = [
          ...inForce.map((span) => ({ ...span, cell: wins })),
          ...overruled.map((span) => ({ ...span, cell: loses })),
        ];
        const cells = this.sample(spans.sort((a, b) => a.from - b.from)).map((span) => span?.cell ?? this.blank);
        return [printable(name), this.row(cells)];
      });
    if (side.windows.length > MOST_TRACKS)
      rows.push([`${side.windows.length - MOST_TRACKS} more`, colors.dim("windows not drawn")]);
    if (side.overlaps.length > 0)
      rows.push(["overlap", this.marked(side.overlaps, { sign: "=", paint: colors.yellow })]);
    const outcomes = new Map([...new Set(stretches)].map((one) => [one, key(this.outcome(one, chart), one.label)]));
    return [...rows, [chart.outcome, this.row(stretches.map((one) => outcomes.get(one) as Cell))]];
  }

  private marked(spans: readonly Span[], cell: Cell): string {
    return this.row(this.sample(spans).map((span) => (span ? cell : this.blank)));
  }

  draw(chart: Chart): string[] {
    const { colors, signs, width } = this.options;
    const legend = new Map<string, Set<string>>();
    const key = (cell: Cell, meaning: string): Cell => {
      const sign = cell.paint(cell.sign);
      legend.set(sign, (legend.get(sign) ?? new Set()).add(meaning));
      return cell;
    };
    const outcomes = this.outcomes(chart);
    const panels = chart.panels.map(({ title, side }, index) => ({
      title,
      rows: this.panel(side, outcomes[index] ?? [], chart, key),
    }));
    if (chart.overrules) key({ sign: signs.overruled, paint: colors.dim }, OVERRULED);
    const marks = chart.marks.map(({ label, tone, spans }) => {
      const [sign, color] = MARKS[tone];
      return { label, paint: colors[color], row: this.marked(spans, { sign, paint: colors[color] }) };
    });

    const labels = [
      ...panels.flatMap(({ title, rows }) => [title, ...rows.map(([name]) => ` ${name}`)]),
      ...marks.map(({ label }) => label),
    ];
    const column = Math.min(this.room, Math.max(15, ...labels.map((label) => stringWidth(label))));
    const line = (label: string, paint: Paint, row: string): string =>
      `${INDENT}${paint(padEnd(shorten(label, column), column))} ${row}`.trimEnd();
    return [
      ...panels.flatMap(({ title, rows }, index) => [
        index === 0 ? line(title, colors.bold, colors.dim(this.dayNames().trimEnd())) : INDENT + colors.bold(title),
        ...rows.map(([name, row], at) => line(` ${name}`, at === rows.length - 1 ? String : colors.dim, row)),
      ]),
      ...marks.map(({ label, paint, row }) => line(label, paint, row)),
      ...flow(
        [...legend].map(([sign, meanings]) => `${sign} ${colors.dim([...meanings].join(" or "))}`),
        width,
        INDENT,
      ),
    ];
  }
}
