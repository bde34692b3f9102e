import type { Change, Finding, Report } from "../review-json.js";
import { type Chart, chartsOf } from "./chart.js";
import { htmlText } from "./escape.js";
import { type Figure, figuresOf, hasRange, RANGE_NOTE, totalFigures } from "./figures.js";
import * as phrases from "./phrases.js";
import { CHART_PATTERNS, PAGE_STYLE } from "./styles.js";
import { CHART_WIDTH, svgChart } from "./svg-chart.js";

/** A chart takes some kilobytes. The changes past this many keep their words and figures. */
const MOST_CHARTS = 500;

/** `text` is escaped, and a class is one of ours. */
function element(tag: string, text: string, style?: string): string {
  return `<${tag}${style ? ` class="${style}"` : ""}>${htmlText(text)}</${tag}>`;
}

function each<Item>(items: readonly Item[], write: (item: Item, index: number) => string): string {
  return items.map(write).join("\n");
}

function section(title: string, body: string): string {
  return body && `<section>${element("h2", title)}\n${body}\n</section>`;
}

const moved = ({ change }: Figure): string => (change ? element("span", change.text, change.direction) : "");

function tiles(report: Report): string {
  const figures = totalFigures(report);
  const tile = (figure: Figure): string => {
    const { name, before, after, note } = figure;
    const was = before === after ? "" : `<p>${moved(figure)}</p>${element("small", `was ${before}`)}`;
    const size = after.length > 14 ? "long" : undefined;
    return `<div class="card">${element("small", name)}${element("strong", after, size)}${was}${element("small", note ?? "")}</div>`;
  };
  const note = hasRange(figures) ? element("p", RANGE_NOTE, "soft") : "";
  return figures.length > 0 ? `<div class="tiles">${each(figures, tile)}</div>${note}` : "";
}

function table(figures: readonly Figure[], { labels }: Report): string {
  const head = each(["This week", labels.before, labels.after, "Change"], (title) => element("th", title));
  const row = (figure: Figure): string =>
    `<tr>${element("th", figure.name)}${element("td", figure.before)}${element("td", figure.after)}<td>${moved(figure)}</td></tr>`;
  return figures.length > 0 ? `<table><thead><tr>${head}</tr></thead><tbody>${each(figures, row)}</tbody></table>` : "";
}

function findingCard(finding: Finding, report: Report): string {
  const standing = phrases.standingOf(finding, report);
  return `<article class="card finding ${phrases.toneOf(finding)}">
<header>${element("b", finding.severity)} ${element("code", finding.code)} ${element("span", phrases.resourceInWords(finding.resource), "soft")} ${standing ? element("span", standing, "chip") : ""}</header>
${element("p", finding.problem)}
<dl><dt>First</dt>${element("dd", phrases.whenInWords(finding, report))}<dt>Fix</dt>${element("dd", finding.fix)}</dl>
</article>`;
}

function picture(chart: Chart, { subject }: Change, report: Report): string {
  const { elements, height } = svgChart(chart, report);
  const label = htmlText(`The week of ${subject.name}`);
  return `<div class="chart" tabindex="0"><svg viewBox="0 0 ${CHART_WIDTH} ${height}" role="img" aria-label="${label}">\n${elements}\n</svg></div>`;
}

function changeCard(change: Change, chart: Chart | undefined, report: Report): string {
  return `<article class="card">
<h3>${htmlText(change.subject.name)} ${element("small", phrases.placeInWords(change))}</h3>
${element("p", phrases.actionsInWords(change, report), "soft")}
<ul class="words">${each(change.words, (line) => element("li", line))}</ul>
${each(change.notes, (note) => element("p", note, "soft"))}
${chart ? picture(chart, change, report) : ""}
${table(figuresOf(change, report), report)}
</article>`;
}

/** One page that runs no script and fetches nothing. */
export function html(report: Report): string {
  const { title, changes, findings, notices } = report;
  const [chartOf, verdicts, notChecked] = [
    chartsOf(report),
    phrases.verdicts(report),
    phrases.notCheckedInWords(report),
  ];
  const cut = changes.length > MOST_CHARTS ? [`Only the first ${MOST_CHARTS} changes have a chart.`] : [];
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
${element("title", `${title}: ${verdicts.map(({ text }) => text).join(", ")}`)}
<style>${PAGE_STYLE}</style>
</head>
<body>
<svg class="patterns" width="0" height="0" aria-hidden="true">${CHART_PATTERNS}</svg>
<main>
<header>
${element("h1", title)}
${element("p", phrases.weekInWords(report), "soft")}
<ul class="verdicts">${each(verdicts, ({ tone, text }) => element("li", text, `chip ${tone}`))}</ul>
</header>
${each([...notices, ...cut], (notice) => element("p", notice, "card notice warning"))}
${section("The fleet's week", tiles(report))}
${section(
  "Findings",
  each(findings ?? [], (finding) => findingCard(finding, report)),
)}
${section(
  findings ? "Changes" : "Differences",
  each(changes, (change, index) => changeCard(change, index < MOST_CHARTS ? chartOf(change) : undefined, report)),
)}
${section(
  "Not checked",
  each(notChecked, (line) => element("p", line, "card notice warning")),
)}
${element("footer", phrases.smallPrint(report))}
</main>
</body>
</html>
`;
}
