import { z } from "zod";
import { groupBy } from "../../core/collections.js";
import { Failure, formatFault, inTerms, isError, throwErrors } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import { horizonFrom, type Minute, type Span } from "../../core/time.js";
import { TOKEN_PREFIX } from "../../frontends/plugin/names.js";
import { PYTHON_TERMS } from "../../frontends/plugin/terms.js";
import { declaredProps, type Values, withDeclaredKeys } from "../../frontends/plugin/values.js";
import { formatHidingSecrets } from "../../frontends/pulumi/secrets.js";
import { givenIn } from "../../frontends/pulumi/wire.js";
import { Run } from "../../lifecycle/run.js";
import { FUNCTIONS } from "../../lifecycle/schemas.js";
import { scopeInWords } from "../../load/plan-scopes.js";
import { compile } from "../../model/compile.js";
import { firstTime, isAccepted, severityOf } from "../../model/findings/finding.js";
import { findingsIn, missingFacts } from "../../model/findings/index.js";
import { routingOf, scalingOf, valuesOver } from "../../model/fleet/behaviour.js";
import { type Fleet, type Subject, subjectsOf } from "../../model/fleet/index.js";
import type { ValidResource } from "../../model/parse.js";
import { checkShape } from "../../model/shape.js";
import { managedFields } from "../../model/spec.js";
import { type Loaded, loadProgram, namesOf, type Remark } from "./fleet.js";
import { EVALUATE_VERSION, type Request } from "./request.js";

// Answers the questions of a unit test, with no engine, no server and no clock.

/** A diagnostic or a finding. */
interface Reported {
  readonly code: string;
  readonly severity: "error" | "warning";
  /** The resource's name. */
  readonly resource?: string;
  readonly message: string;
  readonly first?: Minute;
}

/** With `errors`, there is nothing else. */
type Answer = { readonly errors: readonly Reported[] } | Readonly<Record<string, unknown>>;

function reported({ resource, diagnostic }: Remark): Reported {
  const { code, severity } = diagnostic;
  return {
    code,
    severity,
    resource: resource?.name,
    message: formatHidingSecrets(diagnostic, resource?.props ?? {}, PYTHON_TERMS),
  };
}

function errorsIn(remarks: readonly Remark[]): Answer | undefined {
  const errors = remarks.filter(({ diagnostic }) => isError(diagnostic));
  return errors.length > 0 ? { errors: errors.map(reported) } : undefined;
}

/** The presets are a server's, so the test gives them. They are checked, and returned as a server would. */
async function call(token: string, inputs: Values, now: Minute): Promise<object> {
  const { scaleWithTraffic, getSchedulePresets } = FUNCTIONS;
  const given = (shape: z.ZodRawShape): object => givenIn(declaredProps("", withDeclaredKeys(shape, inputs)));
  if (token === `${TOKEN_PREFIX}scaleWithTraffic`) {
    const run = new Run({ frontEnd: "cli", given: {}, env: {} });
    return scaleWithTraffic.call(run, given(scaleWithTraffic.arguments), now);
  }
  if (token === `${TOKEN_PREFIX}getSchedulePresets`) {
    const { draft, diagnostics } = checkShape(
      z.strictObject(getSchedulePresets.result),
      given(getSchedulePresets.result),
    );
    throwErrors(diagnostics);
    return draft;
  }
  throw new Failure("not-known", `Only a server can answer ${quote(token)}.`, "Give its result with `mocks`.");
}

/** Each value lasts from its minute until the next. A value that is not known is absent or null. */
function timelineOf(subject: Subject, fleet: Fleet, range: Span): unknown[] {
  if (subject.type === "deployment") {
    return valuesOver(scalingOf(subject), range).map(({ from, value }) => [from, value.least, value.most]);
  }
  return valuesOver(routingOf(subject, fleet), range).map(({ from, value }) => [
    from,
    value.state,
    fleet.deployments.get(value.target ?? "")?.name ?? null,
  ]);
}

function notCheckedIn(fleet: Fleet): string[] {
  const subjects = subjectsOf(fleet);
  const namesakes = groupBy([...new Set(subjects.map(({ scope }) => scope))], scopeInWords);
  return [
    ...subjects.flatMap((subject) => {
      const reason = missingFacts(subject);
      return reason ? `${subject.type} ${quote(subject.name)} in ${quote(subject.scope.name)}: ${reason}` : [];
    }),
    ...[...namesakes].flatMap(([what, { length }]) =>
      length > 1 ? `${what}: The code chooses its server in ${length} ways, so each part is checked alone.` : [],
    ),
  ];
}

/** The diagnostics that depend on the date. */
function remarksAt(resources: Loaded["resources"], now: Minute): Remark[] {
  return resources.flatMap((resource) => {
    const parsed = resource.parsed as ValidResource;
    const { diagnostics } = compile(parsed.spec, managedFields(parsed), parsed.platform, now);
    return diagnostics.map((diagnostic) => ({ resource, diagnostic }));
  });
}

/** What the preview of a new stack and its review would say at `now`. */
function findingsOf({ resources, fleet, remarks }: Loaded, now: Minute): Answer {
  const ofClock = remarksAt(resources, now);
  const found = [...findingsIn(fleet, horizonFrom(now))].filter((finding) => !isAccepted(finding));
  const findings = found.map((finding): Reported => {
    const { code, problem, fix } = finding;
    const message = formatFault({ code, problem: inTerms(problem, PYTHON_TERMS), fix: inTerms(fix, PYTHON_TERMS) });
    const resource = finding.resources[0].resource.name;
    return { code, severity: severityOf(finding), resource, message, first: firstTime(finding) };
  });
  const keyOf = ({ code, resource }: Reported): string => `${code} ${resource}`;
  const shown = new Set(findings.map(keyOf));
  const warnings = [...remarks, ...ofClock].map(reported).filter((each) => !shown.has(keyOf(each)));
  const isWarning = ({ severity }: Reported): number => Number(severity !== "error");
  const all = [...findings, ...warnings].sort((a, b) => isWarning(a) - isWarning(b));
  return errorsIn(ofClock) ?? { findings: all, notChecked: notCheckedIn(fleet) };
}

async function answer(request: Request): Promise<Answer> {
  if (request.ask === "call") return { result: await call(request.token, request.inputs, request.now) };
  const loaded = loadProgram(request, request.ask === "subjects" ? Infinity : request.from);
  const { fleet, remarks } = loaded;
  const refusal = errorsIn(remarks);
  if (refusal) return refusal;
  const subjects = subjectsOf(fleet);
  if (request.ask === "subjects")
    return { subjects: subjects.map((each) => ({ type: each.type, names: namesOf(each) })) };
  if (request.ask === "findings") return findingsOf(loaded, request.from);
  // No server can hold such a window. The other errors depend on the day of the apply, which this question does not give.
  const inexact = remarksAt(loaded.resources, request.from).filter(({ diagnostic }) =>
    ["clock-change", "inexact-window"].includes(diagnostic.code),
  );
  const range = horizonFrom(request.from);
  return errorsIn(inexact) ?? { timelines: subjects.map((each) => timelineOf(each, fleet, range)) };
}

export async function evaluate(request: Request): Promise<object> {
  const answered = await answer(request).catch((error: unknown) => {
    if (!(error instanceof Failure)) throw error;
    return errorsIn(error.diagnostics.map((diagnostic) => ({ diagnostic })));
  });
  return { version: EVALUATE_VERSION, ...answered };
}
