import stringWidth from "string-width";
import { printable } from "../../core/text.js";
import { type Minute, minuteOf, type Span } from "../../core/time.js";
import { zoneOf } from "../../core/zone.js";
import { stretchInWords } from "../../review/words.js";
import type { Count, Report, Side, Target } from "../review-json.js";
import { type Chart, isCount, OVERRULED } from "./chart.js";
import { shorten } from "./columns.js";
import { htmlText } from "./escape.js";
import { dateInWords } from "./phrases.js";
import { PATTERNS, TARGET_STYLES } from "./styles.js";

export const CHART_WIDTH = 960;
const [LEFT, PLOT] = [184, 770];
const HEIGHTS = { days: 24, title: 32, track: 18, replicas: 46, traffic: 28, gap: 6, legend: 22 };
/** A generous mean for a character of 12px text, since nothing here can measure a font. */
const CHARACTER = 6.9;
const MOST_TOOLTIPS = 100;

const round = (value: number): number => Math.round(value * 10) / 10;

export function svgText(x: number, y: number, style: string, text: string, room = Infinity): string {
  const shown = shorten(printable(text), Math.floor(room / CHARACTER));
  const whole = shown === printable(text) ? "" : `<title>${htmlText(text)}</title>`;
  return `<text x="${round(x)}" y="${round(y)}" class="${style}">${whole}${htmlText(shown)}</text>`;
}

/** One chart, drawn from the top down. */
class Drawing {
  readonly parts: string[] = [];
  y = 0;
  private readonly legend = new Map<string, string>();
  private readonly start: Minute;
  private readonly length: number;

  constructor(
    private readonly chart: Chart,
    private readonly report: Report,
  ) {
    this.start = minuteOf(new Date(report.week.from));
    this.length = report.week.days.at(-1)?.to ?? 1;
  }

  private x(minute: number): number {
    return LEFT + (PLOT * minute) / this.length;
  }

  private when({ from, to }: Span): string {
    const wall = (minute: Minute): Minute => minute + zoneOf(this.report.timezone).stretchAt(minute).offset;
    return stretchInWords(wall(this.start + from), wall(this.start + to));
  }

  /** A minute is drawn wide enough to see. */
  private bars(spans: readonly Span[], top: number, height: number, style: string, meaning?: string): void {
    const outline = ({ from, to }: Span): string => {
      const width = round(Math.max(this.x(to) - this.x(from), 1.5));
      return `M${round(this.x(from))} ${round(top)}h${width}v${round(height)}h-${width}z`;
    };
    if (meaning === undefined || spans.length > MOST_TOOLTIPS) {
      if (spans.length > 0) this.parts.push(`<path class="${style}" d="${spans.map(outline).join("")}"/>`);
      return;
    }
    for (const span of spans) {
      const title = htmlText(`${this.when(span)}: ${meaning}`);
      this.parts.push(`<path class="${style}" d="${outline(span)}"><title>${title}</title></path>`);
    }
  }

  /** Puts text on each span that has room for all of it. */
  private caption(spans: readonly Span[], y: number, style: string, text: string): boolean {
    const roomy = spans.filter(({ from, to }) => this.x(to) - this.x(from) >= stringWidth(text) * CHARACTER * 0.92 + 3);
    for (const { from, to } of roomy) this.parts.push(svgText(this.x((from + to) / 2), y, `caption ${style}`, text));
    return roomy.length > 0;
  }

  private label(text: string, style: string, height: number, room = LEFT - 20): void {
    this.parts.push(svgText(12, this.y + height / 2 + 4, style, text, room));
  }

  private styleOf(target: string | undefined): string {
    return `t${(this.chart.targets.get(target ?? "") ?? 0) % TARGET_STYLES}`;
  }

  /** Each target has a pattern as well as a colour. */
  private targetStyles(target: string | undefined): string[] {
    const pattern = (this.chart.targets.get(target ?? "") ?? 0) % PATTERNS;
    return [this.styleOf(target), ...(pattern > 0 ? [`p${pattern}`] : [])];
  }

  private days(): void {
    for (const { date, from, to } of this.report.week.days) {
      this.parts.push(svgText(this.x((from + to) / 2), this.y + 15, "day", dateInWords(date).replace(/ .*-/, " ")));
    }
    this.y += HEIGHTS.days;
  }

  private grid(height: number): void {
    const { days } = this.report.week;
    const lines = (minutes: number[]): string =>
      minutes.map((at) => `M${round(this.x(at))} ${this.y}v${height}`).join("");
    const quarters = days.flatMap(({ from, to }) => [1, 2, 3].map((quarter) => from + ((to - from) * quarter) / 4));
    this.bars([{ from: 0, to: this.length }], this.y, height, "plot");
    this.parts.push(`<path class="hours" d="${lines(quarters)}"/>`);
    this.parts.push(`<path class="midnights" d="${lines([0, ...days.map(({ to }) => to)])}"/>`);
  }

  private tracks({ windows, overlaps }: Side): void {
    for (const { name, label, target, desiredReplicas, inForce, overruled } of windows) {
      const asks = desiredReplicas === undefined ? "" : `× ${desiredReplicas}`;
      this.label(name, "name", HEIGHTS.track, LEFT - 24 - asks.length * CHARACTER);
      if (asks) this.parts.push(svgText(LEFT - 8, this.y + 13, "asks", asks));
      this.bars(inForce, this.y + 5, 8, desiredReplicas === 0 ? "off" : this.styleOf(target), `${name}, ${label}`);
      this.bars(overruled, this.y + 5.5, 7, "overruled", `${name} is open, but another window wins`);
      this.y += HEIGHTS.track;
    }
    if (overlaps.length > 0) this.mark("overlap", "overlap", overlaps);
  }

  private replicas(stretches: readonly Count[], { label, least, most }: Count): void {
    const [floor, tallest] = [this.y + HEIGHTS.replicas, HEIGHTS.replicas - 6];
    const heightOf = (count: number): number =>
      count && Math.max(3, (tallest * count) / (this.chart.counts.at(-1) || 1));
    const [solid, reach] = [heightOf(least ?? 0), most === null ? tallest : heightOf(most)];
    if (reach > solid) {
      const [style, meaning] = least === null ? ["unknown", "not known"] : ["demand", "on demand"];
      this.bars(stretches, floor - reach, reach - solid, style, label);
      this.legend.set(meaning, style);
    }
    if (solid > 0) this.bars(stretches, floor - solid, solid, "t0", label);
    if (most === 0) this.bars(stretches, floor - tallest, tallest, "zero", label);
    if (least !== most || most === null) {
      this.caption(
        stretches,
        floor - Math.max(solid + 4, reach / 2 - 4),
        "halo",
        least === null ? "?" : `${least}–${most ?? "?"}`,
      );
    } else if (solid >= 16) this.caption(stretches, floor - solid / 2 + 4, "on-bar", String(most));
    else this.caption(stretches, floor - solid - 4, most === 0 ? "faint halo" : "halo", String(most));
  }

  private traffic(stretches: readonly Target[], { label, state, target }: Target): void {
    const styles = state === "routed" ? this.targetStyles(target) : [state];
    for (const style of styles)
      this.bars(stretches, this.y + 4, HEIGHTS.traffic - 4, style, style[0] === "p" ? undefined : label);
    this.caption(
      stretches,
      this.y + HEIGHTS.traffic / 2 + 6,
      state === "routed" ? `on-bar halo-${styles[0]}` : "halo",
      label,
    );
    this.legend.set(label, styles.join(" "));
  }

  private panel(title: string, side: Side): void {
    const { outcome } = this.chart;
    this.parts.push(svgText(0, this.y - 9, "title", title, LEFT));
    this.grid((side.windows.length + Number(side.overlaps.length > 0)) * HEIGHTS.track + HEIGHTS[outcome]);
    this.tracks(side);
    this.label(outcome, "outcome", HEIGHTS[outcome] + 4);
    const alike = new Map<string, (Count | Target)[]>();
    for (const stretch of side.effective) {
      const key = isCount(stretch) ? stretch.label : `${stretch.state} ${stretch.target}`;
      if (!alike.get(key)?.push(stretch)) alike.set(key, [stretch]);
    }
    for (const stretches of alike.values()) {
      const first = stretches[0] as Count | Target;
      if (isCount(first)) this.replicas(stretches as Count[], first);
      else this.traffic(stretches as Target[], first);
    }
    this.y += HEIGHTS[outcome];
  }

  private mark(label: string, tone: string, spans: readonly Span[]): void {
    this.label(label, `name ${tone}`, HEIGHTS.track);
    this.bars(spans, this.y + 6, 6, tone, label);
    this.y += HEIGHTS.track;
  }

  private key(): void {
    if (this.chart.overrules) this.legend.set(OVERRULED, "overruled");
    let x = LEFT;
    for (const [meaning, styles] of this.legend) {
      const width = Math.min(stringWidth(meaning) * CHARACTER, PLOT / 2);
      if (x > LEFT && x + 24 + width > CHART_WIDTH) [x, this.y] = [LEFT, this.y + HEIGHTS.legend];
      for (const style of styles.split(" "))
        this.parts.push(`<path class="${style}" d="M${round(x)} ${this.y + 6}h18v11h-18z"/>`);
      this.parts.push(svgText(x + 24, this.y + 16, "name", meaning, PLOT / 2));
      x += width + 36;
    }
    if (this.legend.size > 0) this.y += HEIGHTS.legend;
  }

  draw(): this {
    this.days();
    for (const [index, { title, side }] of this.chart.panels.entries()) {
      if (index > 0) this.y += HEIGHTS.title;
      this.panel(title, side);
    }
    this.y += HEIGHTS.gap;
    for (const { label, tone, spans } of this.chart.marks) this.mark(label, tone, spans);
    this.key();
    return this;
  }
}

/** The elements of a chart that is `CHART_WIDTH` wide. They need the styles and patterns of `styles.ts`. */
export function svgChart(chart: Chart, report: Report): { elements: string; height: number } {
  const { parts, y } = new Drawing(chart, report).draw();
  return { elements: parts.join("\n"), height: y };
}
