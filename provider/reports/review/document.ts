import { groupBy } from "../../core/collections.js";
import { plural, shortList } from "../../core/text.js";
import { DAY } from "../../core/time.js";
import { TAKES_CONFIG } from "../../lifecycle/conflicts.js";
import { PLATFORMS } from "../../platforms/index.js";
import type { Card, Document, Finding, Phrase, Tone } from "../../render/document.js";
import { type Format, formatsOf, type Render } from "../../render/index.js";
import { dateInWords, instantInWords } from "../../render/words.js";
import { distinctNames, hasTime, isPolicyFinding, notCheckedInWords, whenInWords } from "../phrases.js";
import { moveInWords } from "./changes.js";
import { chartsOf } from "./charts.js";
import { figuresOf, figureTable, monthInWords, totalsBlock } from "./figures.js";
import type {
  Change,
  Report,
  ReportedDiagnostic,
  ReportedFinding,
  ResourceName,
  Stop,
  SubjectName,
  WeekSide,
} from "./json.js";
import { replayBlocks, replayInWords } from "./replay-document.js";

// What a reader sees of a review or a drift report: the verdict, the opening lines, and each set of equal changes or
// findings once.

interface NamedChange {
  readonly change: Change;
  readonly name: string;
  /** For example `in workspace fraud`. */
  readonly scope: string;
}

const MAX_OPENING_NAMES = 5;
/** For each kind of opening line. */
const MAX_OPENING_LINES = 5;
/** Fewer equal findings are each shown in full. */
const MIN_FINDING_GROUP = 3;
/** In a comment, a longer list of names could leave no space for the change or the finding that they share. */
const MAX_MARKDOWN_NAMES = 100;

const ACTIONS = { create: "added", update: "edited", delete: "removed", same: "unchanged" };
const TONES: readonly Tone[] = ["error", "warning", "quiet"];
const STOPS: Readonly<Record<Stop["how"], string>> = {
  zero: "Goes to zero",
  "zero-when-idle": "Goes to zero when idle",
  detached: "Has no target",
};

function toneOf({ accepted, severity }: ReportedDiagnostic & { readonly accepted?: boolean }): Tone {
  return accepted ? "quiet" : severity;
}

const isDrift = (report: Report): boolean => "verdict" in report;

/** Only a drift report has the result of each resource. */
type ReportWithResults = Report & { readonly resources?: readonly { readonly result: string }[] };

/** The result of a drift check that missed resources. It starts with that, so that nobody reads it as "all is well". */
function incompleteVerdicts({ resources, changes, partial }: ReportWithResults): Phrase[] | undefined {
  if (!resources) return undefined;
  const missed = resources.filter(({ result }) => result === "failed" || result === "not-checked").length;
  const checked = resources.length - missed;
  if (missed === 0 && !partial) return undefined;
  if (checked === 0) return [{ tone: "error", text: "nothing could be checked" }];
  const what = partial
    ? "the resources that this partial plan leaves out"
    : `${missed} of ${resources.length} resources`;
  return [
    { tone: "warning", text: `could not check ${what}` },
    {
      tone: changes.length > 0 ? "change" : "quiet",
      text: `${plural(changes.length, "difference")} in the ${plural(checked, "resource")} checked`,
    },
  ];
}

function verdictsOf(report: Report): Phrase[] {
  const { changes, findings = [], diagnostics = [], notChecked, notSeen = [], partial, unchanged, emptyPlan } = report;
  if (emptyPlan) return [{ tone: "warning", text: "found no mlsched resources in the plan" }];
  const incomplete = incompleteVerdicts(report);
  const unlessZero = (count: number, tone: Tone, text: string): Phrase[] => (count > 0 ? [{ tone, text }] : []);
  const [errors = 0, warnings = 0, accepted = 0] = ["error", "warning", "quiet"].map(
    (tone) => [...findings, ...diagnostics].filter((finding) => toneOf(finding) === tone).length,
  );
  const allChecked = !partial && notChecked.length === 0 && notSeen.length === 0;
  const none = (noun: string): Phrase =>
    allChecked ? { tone: "good", text: `no ${noun}s` } : { tone: "quiet", text: `no ${noun}s in what was checked` };
  const noun = isDrift(report) ? "difference" : "change";
  const problems = [
    ...unlessZero(errors, "error", plural(errors, "error")),
    ...unlessZero(warnings, "warning", plural(warnings, "warning")),
  ];
  const unseen = unlessZero(notSeen.length, "warning", "could not check the server");
  if (incomplete) return [...incomplete, ...problems];
  // An image has no findings, and a long comment may drop some.
  const taken = diagnostics.filter(({ code }) => code === TAKES_CONFIG).length;
  return [
    changes.length > 0 ? { tone: "change", text: plural(changes.length, noun) } : none(noun),
    ...problems,
    ...unlessZero(taken, "warning", `takes ${plural(taken, "config")} from another owner`),
    ...(!isDrift(report) && errors + warnings === 0 ? [none(accepted > 0 ? "open finding" : "finding")] : []),
    ...unlessZero(accepted, "quiet", `${accepted} accepted`),
    ...unlessZero(notChecked.length, "warning", `${notChecked.length} not checked`),
    ...unseen,
    ...unlessZero(Number(partial), "warning", "partial plan"),
    ...unlessZero(changes.length > 0 ? unchanged : 0, "quiet", `${unchanged} unchanged`),
  ];
}

function weekInWords({ week, timezone }: Report): string {
  const [first, last] = [week.days[0], week.days[6]].map((day) => dateInWords(day?.date ?? ""));
  const clockChange = week.days.find(({ from, to }) => to - from !== DAY);
  return `${first} to ${last}, ${timezone}${clockChange ? `. The clocks change on ${dateInWords(clockChange.date)}` : ""}`;
}

function resourceInWords({ kind, name }: ResourceName): string {
  return `${kind} ${name}`;
}

/** A drift report has no actions: it only compares two sides. */
function actionsInWords({ resources, moves }: Change, report: Report, nameOf = resourceInWords): string {
  if (isDrift(report)) return resources.map(nameOf).join("; ");
  const actionOf = (resource: Change["resources"][number]): string =>
    moves?.some(({ what }) => what === resourceInWords(resource)) ? "moved" : ACTIONS[resource.action];
  return resources.map((resource) => `${nameOf(resource)}: ${actionOf(resource)}`).join("; ");
}

const policyPlace = ({ rule, quota }: ReportedFinding): string => (rule ? `rule ${rule}` : `ResourceQuota ${quota}`);

function labelOf(finding: ReportedFinding, report: Report): string | undefined {
  const { accepted, introduced } = finding;
  if (accepted) return "accepted";
  // A plan can break a rule or a quota with no change of a schedule.
  if (isDrift(report) || (report.changes.length === 0 && !isPolicyFinding(finding))) return undefined;
  return introduced ? "new" : "existed before";
}

/** Names the zone of a change, and its week if that is not the report's week. */
function timesInWords({ timezone, week }: Change, report: Report): string {
  const first = week?.days[0]?.date;
  const ownWeek = first && first !== report.week.days[0]?.date ? `week of ${dateInWords(first)}, ` : "";
  return `${ownWeek}times in ${timezone ?? report.timezone}`;
}

function cardsOf(changes: readonly NamedChange[], report: Report, maxNames: number): Card[] {
  const chartOf = chartsOf(report);
  const actionsByKind = (change: Change): string => actionsInWords(change, report, ({ kind }) => kind);
  // Changes are equal even if their GPUs or their prices differ. Their figures are added up.
  const withoutUsage = (side: WeekSide | null): unknown => side && { ...side, usage: undefined };
  const charted = changes.map((named) => ({ ...named, chart: chartOf(named.change) }));
  const groups = groupBy(charted, ({ change, chart }) => {
    const { subject, words, notes, timezone, week, before, after } = change;
    const sides = [before, after].map(withoutUsage);
    return JSON.stringify([subject.type, actionsByKind(change), words, notes, timezone, week, sides, chart?.marks]);
  });
  return [...groups.values()].map((group) => {
    const [{ change, name, scope, chart }] = group as [(typeof group)[number]];
    const { subject, words, notes } = change;
    const [size, times] = [group.length, timesInWords(change, report)];
    const figures = figuresOf(
      group.map(({ change }) => change),
      report,
    );
    const table = figureTable(size === 1 ? "Usage for the week" : `Usage of all ${size} for the week`, figures, report);
    const gpuFigures = figures.slice(2).map(({ name, before, after }) => `${name} ${before} → ${after}`);
    const shared = { words, notes, chart, table, figures: gpuFigures, size };
    if (size === 1) {
      const place = `${subject.type} ${scope}, ${times}`;
      return { ...shared, name, place, members: [], caption: actionsInWords(change, report) };
    }
    const places = [...groupBy(group, ({ scope }) => scope)];
    const members = places.map(([place, some]) => {
      const names = some.map(({ name }) => name);
      return shortList(names, maxNames) + (places.length === 1 ? "" : ` ${place}`);
    });
    const place = places.length === 1 ? `${scope}, ${times}` : times;
    return { ...shared, name: plural(size, subject.type), place, members, caption: actionsByKind(change) };
  });
}

function findingGroups(findings: readonly Finding[], maxNames: number): Finding[] {
  const withoutNames = (text: string): string => text.replace(/"(?:[^"\\]|\\.)*"/g, "");
  const groups = groupBy(findings, ({ severity, code, label, when, commands, problem, fix = "" }) =>
    JSON.stringify([severity, code, label, when, commands, withoutNames(problem), withoutNames(fix)]),
  );
  return [...groups.values()].flatMap((group) => {
    const places = [...new Set(group.map(({ place }) => place))];
    // Two findings on one resource differ only in their names, so the names must stay.
    if (group.length < MIN_FINDING_GROUP || places.length < group.length) return group;
    return { ...(group[0] as Finding), size: group.length, alsoOn: shortList(places.slice(1), maxNames) };
  });
}

function stopLines(changes: readonly NamedChange[], report: Report): string[] {
  const namesakes = groupBy(changes, ({ change, name }) => `${change.subject.type} ${name}`);
  const stops = changes.flatMap(({ change: { subject, stops = [], timezone = report.timezone }, name, scope }) =>
    stops.map(({ how, when }) => ({
      name: namesakes.get(`${subject.type} ${name}`)?.length === 1 ? name : `${name} ${scope}`,
      how,
      when: when === "all week" ? when : `${when} (${timezone})`,
    })),
  );
  const namesIn = (some: typeof stops): string =>
    shortList([...new Set(some.map(({ name }) => name))], MAX_OPENING_NAMES);
  const groups = [...groupBy(stops, ({ how, when }) => `${how} ${when}`).values()];
  const lines = groups.slice(0, MAX_OPENING_LINES).map((same) => {
    const [{ how, when }] = same as [(typeof same)[number]];
    return `${STOPS[how]}: ${namesIn(same)}, ${when}.`;
  });
  const others = groups.slice(MAX_OPENING_LINES).flat();
  if (lines.length > 0) return others.length > 0 ? [...lines, `Also stops: ${namesIn(others)}.`] : lines;
  const isComplete =
    !report.partial &&
    notCheckedInWords(report).length === 0 &&
    report.changes.every(({ behaviour }) => behaviour !== "not-checked");
  return [`This change takes nothing to zero${isComplete ? "" : " in what was checked"}.`];
}

/** The money, what goes to zero, and what moves. */
function openingOf(changes: readonly NamedChange[], report: Report): Phrase[] {
  if (isDrift(report) || changes.length === 0) return [];
  const month = report.monthly && monthInWords(report.monthly, report);
  const moves = [...new Set(report.changes.flatMap(({ moves = [] }) => moves.map((move) => `${moveInWords(move)}.`)))];
  const more = moves.splice(MAX_OPENING_LINES).length;
  const lines = [...stopLines(changes, report), ...moves, ...(more > 0 ? [`And ${plural(more, "more move")}.`] : [])];
  return [...(month ? [month] : []), ...lines.map((text) => ({ text }))];
}

export function reviewDocument(report: Report, format?: Format): Document {
  const { title, notices, findings = [], diagnostics = [], horizonDays, now, tzdata } = report;
  const maxNames = format === "markdown" ? MAX_MARKDOWN_NAMES : Infinity;
  const subjects = report.changes.map(({ subject }) => subject);
  const servers = new Set([...subjects, ...findings, ...diagnostics].flatMap(({ server }) => server ?? []));
  const atServer = (server?: string): string => (servers.size > 1 && server ? ` at ${server}` : "");
  const scopeOf = ({ platform, scope, server }: SubjectName): string =>
    `in ${PLATFORMS[platform].scopeKey} ${scope}${atServer(server)}`;
  const nameOf = distinctNames(subjects, (subject) => `${subject.type} ${scopeOf(subject)}`);
  const changes = report.changes.map((change) => ({
    change,
    name: nameOf(change.subject),
    scope: scopeOf(change.subject),
  }));
  const placed = (each: ReportedDiagnostic): Finding => ({
    ...each,
    tone: toneOf(each),
    place: resourceInWords(each.resource) + atServer(each.server),
    size: 1,
  });
  const problems = [
    ...findings.map((each) => ({
      ...placed(each),
      ...(isPolicyFinding(each) && { place: policyPlace(each) + atServer(each.server) }),
      label: labelOf(each, report),
      when: hasTime(each) ? whenInWords(each, report) : undefined,
    })),
    ...diagnostics.map(placed),
  ].sort((a, b) => TONES.indexOf(a.tone) - TONES.indexOf(b.tone));
  const changesTitle = isDrift(report) ? "Differences" : "Changes";
  return {
    title,
    verdicts: verdictsOf(report),
    opening: [...openingOf(changes, report), ...replayInWords(report)],
    blocks: [
      { type: "notices", lines: notices },
      { type: "findings", title: "Findings", findings: findingGroups(problems, maxNames) },
      { type: "list", title: "Not checked", lines: notCheckedInWords(report), isWarning: true },
      { type: "cards", title: changesTitle, noun: "change", cards: cardsOf(changes, report, maxNames) },
      totalsBlock(report),
      ...replayBlocks(report),
    ],
    footer: {
      period: weekInWords(report),
      note: `${changesTitle} and findings cover ${horizonDays} days from ${instantInWords(now)}. Time zone data: ${tzdata}.`,
    },
    fitsComment: true,
  };
}

/** Writes a review or a drift report. */
export const renderReview: Render<Report> = formatsOf(reviewDocument);
