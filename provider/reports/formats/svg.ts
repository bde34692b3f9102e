import type { Report } from "../review-json.js";
import { chartsOf } from "./chart.js";
import { htmlText } from "./escape.js";
import { figuresOf } from "./figures.js";
import { placeInWords, verdicts, weekInWords } from "./phrases.js";
import { CHART_PATTERNS, CHART_STYLE } from "./styles.js";
import { CHART_WIDTH, svgChart, svgText } from "./svg-chart.js";

const MARGIN = 24;
const MOST_CHARTS = 20;

/** The charts alone, as one image with a background of its own. */
export function svg(report: Report): string {
  const chartOf = chartsOf(report);
  const parts: string[] = [];
  let y = 0;
  for (const change of report.changes.slice(0, MOST_CHARTS)) {
    const chart = chartOf(change);
    const { elements, height } = chart ? svgChart(chart, report) : { elements: "", height: 0 };
    const figures = figuresOf(change, report).slice(2);
    const moved = figures.map(({ name, before, after }) => ` · ${name} ${before} → ${after}`).join("");
    parts.push(
      svgText(0, y + 14, "heading", change.subject.name, CHART_WIDTH * 0.8),
      svgText(0, y + 32, "name", placeInWords(change) + moved, CHART_WIDTH),
      `<g transform="translate(0 ${y + 40})">\n${elements}\n</g>`,
    );
    y += 40 + height + 16;
  }
  const drawn = report.changes.length > MOST_CHARTS ? ` The first ${MOST_CHARTS} are drawn.` : "";
  const summary = `${weekInWords(report)}: ${verdicts(report)
    .map(({ text }) => text)
    .join(", ")}.${drawn}`;
  const [width, height] = [CHART_WIDTH + 2 * MARGIN, y + 10 + 2 * MARGIN];
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img" aria-label="${htmlText(`${report.title}. ${summary}`)}">
<style>${CHART_STYLE}
</style>
${CHART_PATTERNS}
<rect class="backdrop" x=".5" y=".5" width="${width - 1}" height="${height - 1}" rx="10"/>
<g transform="translate(${MARGIN} ${MARGIN})">
${[...parts, svgText(0, y + 8, "name", summary)].join("\n")}
</g>
</svg>
`;
}
