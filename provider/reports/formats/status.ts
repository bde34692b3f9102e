import picocolors from "picocolors";
import type { Colors } from "picocolors/types.js";
import stringWidth from "string-width";
import type { Named } from "../../backends/backend.js";
import { printable, quote } from "../../core/text.js";
import type { DeploymentStatus, EndpointStatus, StatusReport } from "../status-json.js";
import { flow, padEnd, wrap } from "./columns.js";
import { markdownText } from "./escape.js";
import { instantInWords } from "./phrases.js";
import type { Terminal } from "./text.js";

// A status report in words, for each format that people read.

export interface Row {
  readonly status: EndpointStatus["status"];
  /** The name, the status, then the rest. One with nothing to say is empty. */
  readonly cells: readonly string[];
  readonly notes: readonly string[];
}

export interface Table {
  readonly columns: readonly string[];
  readonly rows: readonly Row[];
}

export interface Page {
  readonly title: string;
  readonly remarks: readonly string[];
  readonly tables: readonly Table[];
}

const STATUSES = { active: "Active", enabled: "Enabled", disabled: "Disabled", paused: "Paused", none: "No schedule" };
const PROJECTED =
  "Worked out from the schedules as they are now, taking every target that is not paused to be healthy.";
const MOST_ENDPOINTS = 3;

function rowOf(one: EndpointStatus | DeploymentStatus, cells: readonly string[], notes: readonly string[]): Row {
  const { name, status, window } = one;
  return {
    status,
    cells: [name, STATUSES[status], window ?? "", ...cells].map(printable),
    notes: notes.map(printable),
  };
}

function endpointRow(endpoint: EndpointStatus): Row {
  const { effectiveTarget, defaultTarget, waitingFor, next, notes } = endpoint;
  const routed = (target: Named | null): string => target?.name ?? "detached";
  const waiting = waitingFor ? [`The move to ${quote(waitingFor.name)} is waiting for it to be healthy.`] : [];
  const change = next ? `${instantInWords(next.at)}, ${routed(next.target)}` : "";
  return rowOf(endpoint, [routed(effectiveTarget), defaultTarget?.name ?? "none", change], [...waiting, ...notes]);
}

function endpointsInWords(endpoints: DeploymentStatus["endpoints"]): string {
  const names = endpoints
    .toSorted((a, b) => Number(b.routing) - Number(a.routing))
    .map(({ name, routing }) => (routing ? name : `${name} (not now)`));
  const more = names.length - MOST_ENDPOINTS;
  return names.slice(0, MOST_ENDPOINTS).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

function deploymentRow(deployment: DeploymentStatus): Row {
  const { replicas, runningReplicas, endpoints, next, notes } = deployment;
  const change = next ? `${instantInWords(next.at)}, ${next.replicas.label}` : "";
  const count = replicas?.label.replace(/ replicas?/, "") ?? "";
  return rowOf(deployment, [count, String(runningReplicas ?? ""), endpointsInWords(endpoints), change], notes);
}

function withoutEmptyColumns({ columns, rows }: Table): Table {
  const used = columns.map((_, column) => rows.some(({ cells }) => cells[column] !== ""));
  const kept = (cells: readonly string[]): string[] => cells.filter((_, column) => used[column]);
  return { columns: kept(columns), rows: rows.map((row) => ({ ...row, cells: kept(row.cells) })) };
}

export function pageOf({ platform, scope, at, projected, timezone, endpoints, deployments }: StatusReport): Page {
  const tables = [
    {
      columns: ["Endpoint", "Status", "Window", "Routes to", "Default", "Next change"],
      rows: endpoints.map(endpointRow),
    },
    {
      columns: ["Deployment", "Status", "Window", "Replicas", "Running", "Endpoints", "Next change"],
      rows: deployments.map(deploymentRow),
    },
  ].filter(({ rows }) => rows.length > 0);
  return {
    title: `${platform === "h2o" ? "Workspace" : "Namespace"} ${printable(scope.name)} on ${instantInWords(at)}, ${timezone}`,
    remarks: tables.length === 0 ? ["It has no deployments and no endpoints."] : projected ? [PROJECTED] : [],
    tables: tables.map(withoutEmptyColumns),
  };
}

const NARROWEST = 20;
const GAP = "  ";
const TINTS = { active: "green", enabled: "cyan", disabled: "dim", paused: "yellow", none: "dim" } as const;

const notesOf = ({ notes }: Row, width: number, { yellow }: Colors): string[] =>
  notes.flatMap((note) => wrap(yellow(note), width, yellow(`${GAP}! `)));

/** Nothing when it is too wide. */
function asGrid({ columns, rows }: Table, width: number, colors: Colors): string[] | undefined {
  const widths = columns.map((heading, column) =>
    rows.reduce((most, { cells }) => Math.max(most, stringWidth(cells[column] ?? "")), heading.length),
  );
  if (widths.reduce((sum, each) => sum + GAP.length + each) > width) return undefined;
  const line = (cells: readonly string[]): string =>
    cells
      .map((cell, column) => padEnd(cell, widths[column] ?? 0))
      .join(GAP)
      .trimEnd();
  const tinted = ({ cells, status }: Row): string[] =>
    cells.map((cell, column) => (column === 1 ? colors[TINTS[status]](cell) : cell || colors.dim("-")));
  return [colors.bold(line(columns)), ...rows.flatMap((row) => [line(tinted(row)), ...notesOf(row, width, colors)])];
}

function asCard(columns: readonly string[], row: Row, width: number, colors: Colors): string {
  const [name = "", status = ""] = row.cells;
  const heading = `${columns[0]} ${colors.bold(name)}: ${colors[TINTS[row.status]](status)}`;
  const facts = row.cells.flatMap((cell, at) => (at > 1 && cell ? `${colors.dim(`${columns[at]}:`)} ${cell}` : []));
  return [...wrap(heading, width), ...flow(facts, width, GAP), ...notesOf(row, width, colors)].join("\n");
}

/** Tables where they all fit, and otherwise a few lines for each row. */
export function statusText({ title, remarks, tables }: Page, terminal: Terminal): string {
  const [width, colors] = [Math.max(terminal.width, NARROWEST), picocolors.createColors(terminal.color)];
  const head = [colors.bold(title), ...remarks.map(colors.dim)].flatMap((line) => wrap(line, width)).join("\n");
  const grids = tables.map((table) => asGrid(table, width, colors)?.join("\n"));
  const body = grids.includes(undefined)
    ? tables.flatMap(({ columns, rows }) => rows.map((row) => asCard(columns, row, width, colors)))
    : grids;
  return `${[head, ...body].join("\n\n")}\n`;
}

const line = (cells: readonly string[]): string => `| ${cells.join(" | ")} |`;

function blocksOf({ columns, rows }: Table): string[] {
  const grid = [columns, columns.map(() => "---"), ...rows.map(({ cells }) => cells.map(markdownText))].map(line);
  const notes = rows.flatMap(({ cells: [name = ""], notes }) =>
    notes.map((note) => `- ${markdownText(name)}: ${markdownText(note)}`),
  );
  return [grid.join("\n"), ...(notes.length > 0 ? [notes.join("\n")] : [])];
}

export function statusMarkdown({ title, remarks, tables }: Page): string {
  return `${[`## ${markdownText(title)}`, ...remarks, ...tables.flatMap(blocksOf)].join("\n\n")}\n`;
}
