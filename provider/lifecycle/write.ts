import type { Backend, Change, Live } from "../backends/backend.js";
import { minuteOn } from "../backends/clock.js";
import { parentGone } from "../backends/reread.js";
import { type Diagnostic, Failure, type Fault, isError, throwErrors, warningAt } from "../core/diagnostic.js";
import type { Minute } from "../core/time.js";
import { changedFields } from "../model/compare.js";
import { type Compiled, compile } from "../model/compile.js";
import { type Config, differingFields, isBlank, isLeftToServer } from "../model/config.js";
import type { Kind } from "../model/kinds.js";
import { mapTargets, scopeIdOf } from "../model/parents.js";
import { type Parsed, parseStored, parseValid, type ValidResource } from "../model/parse.js";
import { isOverdue } from "../model/renewal.js";
import { type Field, managedFields, type Settings, TIMED_FIELDS } from "../model/spec.js";
import { compact } from "../model/unknown.js";
import { PLATFORMS } from "../platforms/index.js";
import { alreadyExists, fieldIgnored, paused, takenOver, withEngineAdvice } from "./conflicts.js";
import { findEdit, hasWorkToDo } from "./edits.js";
import { findTargets, locate, possibleTargets } from "./locate.js";
import { type Result, resultOf, statusOf } from "./outputs.js";
import { type Job, NewOwner } from "./ownership.js";
import { afterWrite, notRenewed } from "./renewal.js";
import type { Declared, Run } from "./run.js";
import { currentConfig, currentInputs, ownerIdOf, resolvedKey, type Stored } from "./state.js";
import { checkTraffic } from "./traffic-check.js";
import type { OnWait } from "./waiting.js";

// Create and update. A preview runs `propose` too, so it finds the errors that the write would find.

export interface WriteRequest {
  readonly parsed: Parsed;
  /** The fields to set. */
  readonly fields: readonly Field[];
  readonly compiled: Compiled;
  /** A new resource does not own a config that is already on the server. */
  readonly isNew: boolean;
  readonly now: Minute;
}

type AnyChange = Change<Kind> & { readonly fields: readonly Field[] };

export interface Proposal {
  /** Absent while a value is unknown or invalid. */
  readonly change?: AnyChange;
  /** The results of the checks that need the clock, if the windows will be sent. */
  readonly clockChecks: readonly Diagnostic[];
  /** The results of the checks that need the server. */
  readonly serverChecks: readonly Diagnostic[];
}

/** The change that sets the fields of `wanted`. It lists only the fields that really differ from the live config. */
function changeOf(kind: Kind, current: Live<Kind>, wanted: Partial<Config>, now: Minute): AnyChange {
  const fields = differingFields(
    kind,
    current.config,
    { ...current.config, ...wanted },
    Object.keys(wanted) as Field[],
  );
  const desired = compact({ ...current.config, ...Object.fromEntries(fields.map((field) => [field, wanted[field]])) });
  return { current, desired, fields: fields as never[], now };
}

/**
 * A config from an earlier release does not say whether `routes-to-zero` is accepted. Any write stores that, and it is
 * itself a reason to write only if the code has just changed it.
 */
function withAcceptance(change: AnyChange, { parsed, fields, isNew }: WriteRequest): AnyChange {
  const [current, { acceptsZero }]: [Config, Settings] = [change.current.config, parsed.known];
  if (acceptsZero === undefined || current.acceptsZero !== undefined) return change;
  const others = change.fields.filter((field: Field) => field !== "acceptsZero");
  const isChanged = !isNew && change.current.exists && fields.includes("acceptsZero");
  const written = isChanged ? [...others, "acceptsZero"] : others;
  return { ...change, desired: { ...change.desired, acceptsZero }, fields: written as never[] };
}

function differs({ current, fields }: Change<Kind>): boolean {
  return fields.length > 0 || (current.handEdits ?? []).length > 0;
}

function needsWrite(change: Change<Kind>): boolean {
  const { current, now } = change;
  return (
    differs(change) ||
    current.dueMove !== undefined ||
    (isOverdue(current.renewal, now) && statusOf(current) !== "paused")
  );
}

/** The fields of a change without the timeouts that the server may fill in. */
function statedFields({ desired, fields }: AnyChange): AnyChange["fields"] {
  return fields.filter((field) => !isLeftToServer(desired, field));
}

/** Works out what a write over `live` would send, and every reason against it. It writes nothing. */
export async function propose(backend: Backend, live: Live<Kind>, request: WriteRequest): Promise<Proposal> {
  const { parsed, fields, compiled, isNew, now } = request;
  const { kind, adopt } = parsed.known;
  const targets = await findTargets(backend, scopeIdOf(live.parent.id), parsed.known, fields);
  const pause = statusOf(live) === "paused" ? [paused(kind, live.parent)] : [];
  if (parsed.spec === undefined || !compiled.isComplete || targets.diagnostics.some(isError)) {
    return { clockChecks: compiled.diagnostics, serverChecks: [...targets.diagnostics, ...pause] };
  }

  const wanted = mapTargets(compiled.config, targets.idOf);
  const change = { ...withAcceptance(changeOf(kind, live, wanted, now), request), adopt };
  const clockChecks = change.fields.some((field) => TIMED_FIELDS.includes(field)) ? compiled.diagnostics : [];
  if (isNew && !adopt && live.exists && !isBlank(live.config)) {
    const stated = { ...change, fields: statedFields(change) };
    if (differs(stated)) {
      const deployments = await possibleTargets(backend, kind, live.parent);
      return { clockChecks, serverChecks: [alreadyExists(kind, live, deployments), ...pause] };
    }
    return { change: { ...stated, desired: live.config }, clockChecks, serverChecks: [takenOver(kind, live.parent)] };
  }
  if (!needsWrite(change)) {
    return { change, clockChecks, serverChecks: isOverdue(live.renewal, now) ? [notRenewed(live)] : [] };
  }
  return { change, clockChecks, serverChecks: pause.length > 0 ? pause : await backend.validate(kind, change) };
}

async function write(run: Run, owner: string, job: Job): Promise<Result> {
  const { parsed, backend, server, parent } = job;
  const { spec, inputs, platform } = parsed;
  const { kind } = spec;
  const live = await backend.read(kind, parent.id, { fresh: job.state && job.fields.includes("defaultTarget") });
  if (live === undefined) throw parentGone(kind, parent.name);
  // If the delete of another resource has just cleared the config, an update creates it again.
  const state = run.claims.isReleased(resolvedKey(kind, server, parent.id)) && !live.exists ? undefined : job.state;
  const now = await minuteOn(backend);
  const newOwner = new NewOwner(run, owner, job, live, await backend.owners.read(kind, parent.id, live));
  if (state && !hasWorkToDo(job.fields, state, live, now)) {
    // Only a spelling or a credential has changed. Any drift stays, so that a refresh can show it.
    const deployments = await possibleTargets(backend, kind, parent);
    const { stake, warnings } = await newOwner.keep();
    return resultOf(kind, live, { server, ...stake, inputs, applied: currentConfig(state) }, deployments, warnings);
  }

  // A server may store nothing for an empty config, and so lose its other fields too.
  const fields = !state || (!live.exists && isBlank(currentConfig(state))) ? managedFields(parsed) : job.fields;
  const compiled = compile(spec, fields, platform, now);
  const request = { parsed, fields, compiled, isNew: !state, now };
  const { change, clockChecks, serverChecks } = await propose(backend, live, request);
  const edits = state ? await findEdit(backend, live, { parsed, state, now }) : [];
  const diagnostics = [...clockChecks, ...serverChecks, ...edits].map((each) => withEngineAdvice(each, run, owner));
  // Fetched before the write, so that nothing can fail between the write and the state that records it.
  const deployments = await possibleTargets(backend, kind, parent);
  throwErrors(diagnostics);
  if (change === undefined) throw new Error("A write has neither a change nor an error.");

  if (needsWrite(change)) await checkTraffic(backend, kind, change, spec);
  const { after, stake, ...recorded } = await newOwner.write(differs(change), async () =>
    needsWrite(change) ? backend.write(kind, change) : live,
  );
  const ignored = differingFields(kind, change.desired, after.config, statedFields(change)).map(fieldIgnored);
  // A server's report of trouble may be older than the write, so only a new one is shown.
  const isNews = ({ code }: Fault): boolean => ![live.trouble, ...diagnostics].some((known) => known?.code === code);
  const trouble = after.rejection ?? (after.trouble && isNews(after.trouble) ? after.trouble : undefined);
  const troubles = trouble ? [warningAt([], undefined, trouble)] : [];
  const ofDates = needsWrite(change) ? afterWrite(run, kind, spec.location, live, after, now) : [];
  const warnings = [...diagnostics, ...ignored, ...troubles, ...ofDates, ...recorded.warnings];
  return resultOf(kind, after, { server, ...stake, inputs, applied: after.config }, deployments, warnings);
}

async function jobOfCreate(run: Run, parsed: ValidResource): Promise<Job> {
  const { kind, location } = parsed.spec;
  const fields = managedFields(parsed);
  const backend = await run.backends.for(location.platform, location.server);
  const { scopeId, parent, diagnostics } = await locate(backend, kind, location);
  if (parent) return { parsed, backend, server: await backend.server(), parent, fields };
  const targets = scopeId === undefined ? undefined : await findTargets(backend, scopeId, parsed.spec, fields);
  throw new Failure([...diagnostics, ...(targets?.diagnostics ?? [])]);
}

async function jobOfUpdate(run: Run, parsed: ValidResource, { state }: Stored): Promise<Job> {
  const { inputs, spec } = parsed;
  // It uses the new kubeconfig, because the old one may have expired.
  const backend = await run.backendOf({ state: { ...state, inputs }, kubeconfig: inputs.kubeconfig });
  const fields = changedFields(parseStored(spec.kind, currentInputs(state), PLATFORMS), parsed);
  return { parsed, backend, server: state.server, parent: state.parent, fields, state };
}

/** An update, or with nothing `stored` a create. If it has to wait for traffic to move, it tells `onWait`. */
export function apply(
  run: Run,
  kind: Kind,
  stored: Stored | undefined,
  { owner, given }: Declared,
  onWait?: OnWait,
): Promise<Result> {
  return run.waiting.step(async () => {
    const [parsed, before] = [parseValid(kind, given, PLATFORMS), stored ?? run.changing.get(owner)];
    const job = await (before ? jobOfUpdate(run, parsed, before) : jobOfCreate(run, parsed));
    throwErrors(run.declare(owner, parsed));
    throwErrors(run.bind(owner, kind, job.server, job.parent.id, job.state && ownerIdOf(job.state)));
    return run.claims.inTurn(job.parent.id, () => write(run, owner, job));
  }, onWait);
}
