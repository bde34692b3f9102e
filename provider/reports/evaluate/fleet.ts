import { groupBy } from "../../core/collections.js";
import { type Diagnostic, errorAt, Fault, isError, type Path } from "../../core/diagnostic.js";
import { listInWords, nearest, quote } from "../../core/text.js";
import type { Minute } from "../../core/time.js";
import { kubeconfigDigest } from "../../frontends/plan.js";
import { kindOf } from "../../frontends/plugin/names.js";
import { declaredProps, withDeclaredKeys } from "../../frontends/plugin/values.js";
import { givenIn, type Props } from "../../frontends/pulumi/wire.js";
import { sharedParent } from "../../lifecycle/conflicts.js";
import { whyNotCheckable } from "../../load/fleets.js";
import { type Fleet, fleetsOfChange, type Subject, subjectsOf } from "../../model/fleet/index.js";
import { type FactLists, type Facts, Scope } from "../../model/fleet/scope.js";
import { SCHEMAS } from "../../model/inputs.js";
import type { Kind, ParentKey } from "../../model/kinds.js";
import { type Parsed, parse, type ValidResource } from "../../model/parse.js";
import { isTree, UNKNOWN } from "../../model/unknown.js";
import { PLATFORMS } from "../../platforms/index.js";
import type { Program } from "./request.js";

// Makes a fleet from the resources of a program that ran under Pulumi's mocks. No server and no state add to it.

export interface Declared {
  readonly kind: Kind;
  readonly name: string;
  readonly props: Props;
  readonly parsed: Parsed;
  /** How the code chooses the server. Empty for the default choice. */
  readonly server: string;
}

/** `resource` is absent for a fault of the test itself. */
export interface Remark {
  readonly resource?: Declared;
  readonly diagnostic: Diagnostic;
}

function unknownsIn(value: unknown, path: Path = []): Diagnostic[] {
  if (value === UNKNOWN) {
    const fix = "Give the output that it comes from with `mocks`.";
    return [errorAt(path, undefined, new Fault("not-known", "The value is not known before an apply.", fix))];
  }
  const items = Array.isArray(value) ? [...value.entries()] : isTree(value) ? Object.entries(value) : [];
  return items.flatMap(([key, item]) => unknownsIn(item, [...path, key]));
}

function declare({ type, name, inputs, provider }: Program["resources"][number], now: Minute): Declared[] {
  const kind = kindOf(type);
  if (kind === undefined) return [];
  const props = declaredProps("", withDeclaredKeys(SCHEMAS[kind].shape, inputs));
  // A kubeconfig only chooses the server, and is often the output of a cluster.
  const { kubeconfig } = props;
  const given = givenIn(props);
  const parsed = parse(kind, given.kubeconfig === UNKNOWN ? { ...given, kubeconfig: null } : given, PLATFORMS, now);
  const server = [provider, kubeconfig && kubeconfigDigest(String(kubeconfig)), parsed.known.location.server?.context];
  return [{ kind, name, props, parsed, server: server.filter(Boolean).join("/") }];
}

function diagnosticsOf({ props, parsed }: Declared): Diagnostic[] {
  const tooBusy = whyNotCheckable(parsed.known.windows);
  const ofSize = tooBusy ? [errorAt(["windows"], undefined, new Fault("too-many", tooBusy, "Write fewer."))] : [];
  return [...parsed.diagnostics, ...unknownsIn(givenIn({ ...props, kubeconfig: null })), ...ofSize];
}

const scopeKeyOf = (server: string, id: string): string => `${server}/${id}`;

/** `facts` are by `scopeKeyOf`. A resource's address is its position. */
function fleetOf(all: readonly Declared[], facts: ReadonlyMap<string, FactLists> = new Map()): Fleet {
  const scopes = new Map<string, Scope>();
  const resources = all.flatMap(({ kind, name, server, parsed }, index) => {
    if (parsed.spec === undefined) return [];
    const { spec, platform } = parsed as ValidResource;
    const { scope: scopeName, parent } = spec.location;
    const id = `${platform.scopeKey}s/${scopeName}`;
    const key = scopeKeyOf(server, id);
    const scope =
      scopes.get(key) ??
      new Scope({ id, name: scopeName, platform, server, keyPrefix: `${server}/`, remembered: facts.get(key) });
    scopes.set(key, scope);
    return { kind, name, address: String(index), step: "create" as const, scope, parent, spec };
  });
  return fleetsOfChange([], resources).after;
}

/** What a test may call a subject, from the shortest name to one that no other subject of its type has. */
export function namesOf({ name, scope }: Subject): string[] {
  const server = scope.server || "default";
  return [name, `${scope.name}/${name}`, `${server}/${scope.name}/${name}`, `${server}/${scope.id}/${name}`];
}

function notOneSubject(type: ParentKey, name: string, matches: readonly Subject[], all: readonly Subject[]): Remark {
  const similar = nearest(name, all.flatMap(namesOf));
  const names = matches.map(namesOf);
  const level = [1, 2].find((at) => new Set(names.map((each) => each[at])).size === names.length) ?? 3;
  const fault =
    matches.length > 0
      ? new Fault(
          "ambiguous-name",
          `Several ${type}s have this name.`,
          `Write ${listInWords(
            names.map((each) => quote(each[level])),
            "or",
          )}.`,
        )
      : new Fault(
          `unknown-${type}`,
          `No schedule of the program names this ${type}.`,
          similar ? `Did you mean ${quote(similar)}?` : "Remove it.",
        );
  return { diagnostic: errorAt([`${type}s`], name, fault) };
}

/** The test's facts, in the scopes of their subjects. A default target may be new to the fleet, so endpoints come first. */
function withFacts(all: readonly Declared[], program: Program): { fleet: Fleet; remarks: Remark[] } {
  const facts = new Map<string, Record<ParentKey, Facts[]>>();
  const remarks: Remark[] = [];
  for (const type of ["endpoint", "deployment"] as const) {
    const subjects = subjectsOf(fleetOf(all, facts)).filter((each) => each.type === type);
    const named = groupBy(
      subjects.flatMap((subject) => namesOf(subject).map((name) => ({ name, subject }))),
      ({ name }) => name,
    );
    for (const [name, { defaultTarget, ...given }] of Object.entries<{ defaultTarget?: string | null }>(
      program[`${type}s`] as Record<string, object>,
    )) {
      const matches = (named.get(name) ?? []).map(({ subject }) => subject);
      const [subject] = matches;
      if (subject === undefined || matches.length > 1) {
        remarks.push(notOneSubject(type, name, matches, subjects));
        continue;
      }
      const { id, scope } = subject;
      const key = scopeKeyOf(scope.server ?? "", scope.id);
      const lists = facts.get(key) ?? { deployment: [], endpoint: [] };
      // A scope keeps an index of each list, so a list is replaced and not changed.
      const added = { id, name: subject.name, ...given, defaultTarget: defaultTarget ?? undefined };
      facts.set(key, { ...lists, [type]: [...lists[type], added] });
    }
  }
  return { fleet: fleetOf(all, facts), remarks };
}

function sharedParents(fleet: Fleet, all: readonly Declared[]): Remark[] {
  return subjectsOf(fleet).flatMap(({ resources }) =>
    resources.flatMap(({ kind, resource }) => {
      const first = resources.find((other) => other.kind === kind)?.resource ?? resource;
      if (first === resource) return [];
      return { resource: all[Number(resource.address)], diagnostic: sharedParent(kind, first.name, "pulumi") };
    }),
  );
}

export interface Loaded {
  readonly resources: readonly Declared[];
  /** It is whole only if no remark is an error. */
  readonly fleet: Fleet;
  readonly remarks: readonly Remark[];
}

/** `now` only tells which dates are past. */
export function loadProgram(program: Program, now: Minute): Loaded {
  const resources = program.resources.flatMap((each) => declare(each, now));
  const own = resources.flatMap((resource) => diagnosticsOf(resource).map((diagnostic) => ({ resource, diagnostic })));
  const { fleet, remarks: ofFacts } = withFacts(resources, program);
  // A faulty resource is not in the fleet, so a right name could look wrong.
  const isWhole = !own.some(({ diagnostic }) => isError(diagnostic));
  return { resources, fleet, remarks: [...own, ...sharedParents(fleet, resources), ...(isWhole ? ofFacts : [])] };
}
