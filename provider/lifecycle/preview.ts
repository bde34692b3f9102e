import { isDeepStrictEqual } from "node:util";
import type { Backend, Live } from "../backends/backend.js";
import { minuteOn } from "../backends/clock.js";
import { parentGone } from "../backends/reread.js";
import { type Diagnostic, Failure, hasCode, ignoreFailure, isError, throwErrors } from "../core/diagnostic.js";
import type { Minute } from "../core/time.js";
import { changedFields, locationKey, mayDiffer } from "../model/compare.js";
import { compile } from "../model/compile.js";
import type { Kind } from "../model/kinds.js";
import { type Parsed, parse, parseStored } from "../model/parse.js";
import { FIELDS, type Location, managedFields, type PartialSpec, type Spec } from "../model/spec.js";
import { PLATFORMS } from "../platforms/index.js";
import { onlyOfflineChecks, withEngineAdvice } from "./conflicts.js";
import { whyLeft } from "./delete.js";
import { findEdit, hasWorkToDo } from "./edits.js";
import { findTargets, locate } from "./locate.js";
import { takesFromOwners } from "./ownership.js";
import { plannedRenewal, plansRenewal } from "./renewal.js";
import type { Declared, Run } from "./run.js";
import { currentInputs, ownerIdOf, resolvedKey, type State, type Stored, storedInputs } from "./state.js";
import { acceptsOutage, checkTraffic } from "./traffic-check.js";
import { warnOfWait } from "./waiting.js";
import { type Proposal, propose, type WriteRequest } from "./write.js";

// The two steps of a preview: `check` finds a resource's errors, and `diff` tells what an apply would do to it.

/** These stay errors even where the same run may still create a missing scope or parent. */
const ALWAYS_ERRORS = ["already-exists", "shared-parent", "bad-setting", "unsupported-workload"];

async function askServer(run: Run, owner: string, request: WriteRequest, isNewPlace: boolean): Promise<Proposal> {
  const { known } = request.parsed;
  const { kind, location } = known;
  const stopWith = (...serverChecks: Diagnostic[]): Proposal => ({
    clockChecks: request.compiled.diagnostics,
    serverChecks,
  });
  try {
    const backend = await run.backendFor(location);
    if (backend === undefined) return stopWith();
    const { scopeId, parent, diagnostics } = await locate(backend, kind, location);
    if (scopeId === undefined) return stopWith(...diagnostics);
    if (parent === undefined) {
      // A stored resource keeps its parent when a newer deployment gets the same name.
      const unresolved = diagnostics.filter(({ code }) => isNewPlace || code !== "ambiguous-name");
      return stopWith(...unresolved, ...(await findTargets(backend, scopeId, known, request.fields)).diagnostics);
    }
    const conflicts = run.bind(owner, kind, await backend.server(), parent.id);
    if (conflicts.length > 0) return stopWith(...conflicts);
    const live = await backend.read(kind, parent.id);
    if (live === undefined) throw parentGone(kind, parent.name);
    run.checked.set(owner, live);
    const proposal = await propose(backend, live, request);
    const { change, serverChecks } = proposal;
    // Terraform shows no message of a provider while a write runs, so its plan says what the write will wait for.
    if (change === undefined || run.frontEnd !== "terraform") return proposal;
    const waits = await warnOfWait(() => checkTraffic(backend, kind, change, known));
    return { ...proposal, serverChecks: [...serverChecks, ...waits] };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (error.fault.code !== "not-configured") return stopWith(...error.diagnostics);
    return run.isFirst(error.message) ? stopWith(onlyOfflineChecks(error.fault)) : stopWith();
  }
}

/** `askServer` reports a server that cannot be used. */
async function minuteFor(run: Run, { known }: Parsed): Promise<Minute> {
  return minuteOn(await ignoreFailure(() => run.backendFor(known.location)));
}

function mayHaveMoved(parsed: Parsed, before: Parsed | undefined): boolean {
  return before === undefined || mayDiffer(before, parsed, ["location"]).length > 0;
}

/** What an apply would write. Undefined when that needs no check. */
function requestOf(parsed: Parsed, before: Parsed | undefined, now: Minute): WriteRequest | undefined {
  const { known, platform } = parsed;
  const fields = before && !mayHaveMoved(parsed, before) ? changedFields(before, parsed) : managedFields(parsed);
  // An unchanged schedule costs no request. A schedule that would fail today's checks can still be disabled.
  const sendsNothingNew = fields.every((field) => field === "enabled" && known.enabled === false);
  if (platform === undefined || sendsNothingNew) return undefined;
  const compiled = compile(known, fields, platform, now, parsed.spec !== undefined);
  return { parsed, fields, compiled, isNew: !before, now };
}

/** The results of a proposal, as a preview shows them. */
function shownInPreview(
  { platform, diagnostics: offline }: Parsed,
  { clockChecks, serverChecks }: Proposal,
): Diagnostic[] {
  const asWarning = (diagnostic: Diagnostic): Diagnostic =>
    ALWAYS_ERRORS.includes(diagnostic.code) ? diagnostic : { ...diagnostic, severity: "warning" };
  // Skip the warnings for a window that already has an error.
  const isWorthShowing = (diagnostic: Diagnostic): boolean =>
    isError(diagnostic) || !offline.some((other) => isError(other) && other.path[1] === diagnostic.path[1]);
  return [
    ...clockChecks.filter(isWorthShowing),
    ...(platform?.sameRunMayCreateParents ? serverChecks.map(asWarning) : serverChecks),
  ];
}

/** Every error and warning of a resource at once. It comes before `diff`. `previous` are its last inputs, unless it is new. */
export async function check(
  run: Run,
  kind: Kind,
  { owner, given }: Declared,
  previous?: object,
): Promise<Diagnostic[]> {
  const parsed = parse(kind, given, PLATFORMS);
  const conflicts = run.declare(owner, parsed);
  if (parsed.spec && isDeepStrictEqual(previous, given)) return [...parsed.diagnostics, ...conflicts];
  const replaced = run.changing.get(owner);
  const last = previous ?? (replaced && storedInputs(replaced));
  const before = last && parseStored(kind, last, PLATFORMS);
  if (before && !before.known.adopt && parsed.known.adopt) run.adopting.add(owner);
  const request = conflicts.length > 0 ? undefined : requestOf(parsed, before, await minuteFor(run, parsed));
  if (request === undefined) return [...parsed.diagnostics, ...conflicts];

  const proposal = await askServer(run, owner, request, mayHaveMoved(parsed, before));
  const advised = proposal.serverChecks.map((each) => withEngineAdvice(each, run, owner));
  return [...parsed.diagnostics, ...shownInPreview(parsed, { ...proposal, serverChecks: advised })];
}

/**
 * What a preview says about a write over `live`, apart from the offline checks. For a review, which has no run.
 * `state` is absent for a create or a replacement.
 */
export async function checkWrite(
  backend: Backend,
  live: Live<Kind>,
  { parsed, state, now }: { parsed: Parsed; state?: State; now: Minute },
): Promise<Diagnostic[]> {
  const request = requestOf(parsed, state && parseStored(parsed.known.kind, currentInputs(state), PLATFORMS), now);
  return [
    ...(request ? shownInPreview(parsed, await propose(backend, live, request)) : []),
    ...(state ? await findEdit(backend, live, { parsed, state, now }) : []),
  ];
}

/** Call it in a preview, after `diff` has said "update". It finds a conflicting edit, and explains a renewal. */
export async function previewUpdate(
  run: Run,
  kind: Kind,
  { state }: Stored,
  declared: Declared,
): Promise<Diagnostic[]> {
  if (run.claims.isReleased(resolvedKey(kind, state.server, state.parent.id))) return [];
  const parsed = parse(kind, declared.given, PLATFORMS);
  const fields = changedFields(parseStored(kind, currentInputs(state), PLATFORMS), parsed);
  const now = await minuteFor(run, parsed);
  if (!hasWorkToDo(fields, state, state, now)) return [];
  // Other errors belong to `check` and to the write.
  const found = await ignoreFailure(async () => {
    const backend = await run.backendFor(parsed.known.location);
    const live = backend && (run.checked.get(declared.owner) ?? (await backend.read(kind, state.parent.id)));
    if (!backend || !live) return [];
    const edits = await findEdit(backend, live, { parsed, state, now });
    return edits.length > 0 ? edits : plannedRenewal(parsed.known.location, live, now);
  });
  // Terraform's destroy begins with a plan of updates, so this error would keep a trial stack from being destroyed.
  const waitsForWrite = ({ code }: Diagnostic): boolean => run.frontEnd === "terraform" && code === "not-owner";
  return (found ?? []).map((each) => (waitsForWrite(each) ? { ...each, severity: "warning" } : each));
}

/** For Terraform's plan: a warning if the delete will wait for traffic. */
export function previewDelete(run: Run, kind: Kind, stored: Stored): Promise<Diagnostic[]> {
  return warnOfWait(async () => {
    const backend = await run.backendOf(stored);
    const current = await backend.read(kind, stored.state.parent.id);
    if (!current || (await whyLeft(backend, kind, stored.state, current))) return;
    await checkTraffic(backend, kind, { current }, stored.state.inputs);
  });
}

/** An update may write nothing, for example when it only stores a new credential. */
export type Action = "none" | "update" | "replace";

async function unlessNotConfigured<Value>(work: Promise<Value>): Promise<Value | undefined> {
  return work.catch((error: unknown) => {
    if (hasCode(error, "not-configured")) return undefined;
    throw error;
  });
}

async function hasNewParent(run: Run, stored: Stored, before: Spec, after: PartialSpec): Promise<boolean> {
  const { state } = stored;
  if (after.location.platform !== before.location.platform) return true;
  const differsWith = (parts: Partial<Location>): boolean =>
    locationKey(before.kind, { ...before.location, ...parts }) !== locationKey(before.kind, before.location);
  const { server, ...names } = after.location;

  const askServer = async (): Promise<boolean | undefined> => {
    const backend = await (server === undefined || differsWith({ server })
      ? run.backendFor(after.location)
      : run.backendOf(stored));
    if (backend === undefined) return undefined;
    if (!(await backend.isServer(state.server))) return true;
    const { parent } = await locate(backend, after.kind, after.location);
    return parent && parent.id !== state.parent.id;
  };
  // If the server cannot be asked, compare the names. A new kubeconfig usually points at the same cluster.
  return (await unlessNotConfigured(askServer())) ?? differsWith(names);
}

/** Both sides, if they may differ in meaning. */
function changedSides(kind: Kind, stored: Stored, given: object): [Spec, PartialSpec] | undefined {
  const inputs = storedInputs(stored);
  // This comes first, because a refresh may have found a config that `parse` would refuse.
  if (isDeepStrictEqual(inputs, given)) return undefined;
  const [before, after] = [parseStored(kind, inputs, PLATFORMS), parse(kind, given, PLATFORMS)];
  return mayDiffer(before, after, ["location", ...FIELDS[kind]]).length > 0 ? [before.spec, after.known] : undefined;
}

export async function diff(run: Run, kind: Kind, stored: Stored, { owner, given }: Declared): Promise<Action> {
  const { state } = stored;
  const changed = changedSides(kind, stored, given);
  const differs = changed !== undefined || state.seen?.handEdits !== undefined;
  // A refresh calls `diff` too, also for a resource that will be deleted. Such a resource must not claim its parent.
  if (!run.claims.isDeclared(owner)) return differs ? "update" : "none";
  if (!changed) await unlessNotConfigured(run.backendOf(stored));
  else if (await hasNewParent(run, stored, ...changed)) return "replace";
  throwErrors(run.bind(owner, kind, state.server, state.parent.id, ownerIdOf(state)));
  // Another resource on this parent is deleted. Terraform's apply hears of this one only if it has an update.
  if (run.claims.isReleased(resolvedKey(kind, state.server, state.parent.id))) return "update";
  // A delete has only the state, so the state must know whether the code accepts an outage.
  const accepts = acceptsOutage(state.inputs) !== acceptsOutage(given);
  const isChanged = differs || accepts || takesFromOwners(run, owner, state);
  if (!isChanged && !(await plansRenewal(run, kind, stored, owner))) return "none";
  if (run.frontEnd !== "terraform") run.changing.set(owner, stored);
  return "update";
}
