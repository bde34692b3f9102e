import { printable, quote } from "./text.js";

/** How one front end writes the names and commands that a message mentions. */
export interface Terms {
  /** An input's name, such as `opensAt`. */
  input(key: string): string;
  /** Inputs with their values, as they are written in code, such as `adopt: true`. */
  code(inputs: object): string;
  /** An item of a list, if that is not its `code` in braces. */
  item?(inputs: object): string;
  /** A resource's type, such as `DeploymentSchedule`. */
  resource(kind: string): string;
  /** Starts a sentence that tells the user to apply again with a refresh. */
  readonly refresh: string;
  /** How to remove a resource from the state and leave the server as it is. */
  readonly forget: string;
  /** The helper that makes scaling windows from routing windows, if the front end has one. */
  readonly scaleWithTraffic?: string;
}

/** Pulumi's terms, which the commands and `mlsched/core` also use. */
export const TYPESCRIPT_TERMS: Terms = {
  input: (key) => key,
  code: (inputs) =>
    Object.entries(inputs)
      .map(([key, value]) => `${key}: ${quote(value)}`)
      .join(", "),
  resource: (kind) => kind,
  refresh: "Run `pulumi up --refresh`",
  forget: "the option retainOnDelete",
  scaleWithTraffic: "scaleWithTraffic()",
};

export function itemIn(terms: Terms, inputs: object): string {
  return terms.item?.(inputs) ?? `{ ${terms.code(inputs)} }`;
}

/** Whole sentences. Write a function when they name an input, a resource or a command. */
export type Message = string | ((terms: Terms) => string);

export function inTerms(message: Message, terms: Terms): string {
  return typeof message === "string" ? message : message(terms);
}

/** What is wrong, and how to fix it. Parsers return a fault in place of a result. It never holds a credential. */
export class Fault {
  /** Both are in `TYPESCRIPT_TERMS`. Another front end uses `messages`. */
  readonly problem: string;
  readonly fix: string;
  readonly messages: { readonly problem: Message; readonly fix: Message };

  constructor(
    /** Never changes: users search for it, and accept findings by it. */
    readonly code: string,
    problem: Message,
    fix: Message,
  ) {
    this.problem = inTerms(problem, TYPESCRIPT_TERMS);
    this.fix = inTerms(fix, TYPESCRIPT_TERMS);
    this.messages = { problem, fix };
  }
}

export type Path = readonly (string | number)[];

/** A fault at a path in a resource's inputs. The path is empty when the fault is about the whole resource. */
export interface Diagnostic extends Fault {
  readonly severity: "error" | "warning";
  readonly path: Path;
  /** As the user wrote it. Absent when the value is missing. */
  readonly value?: unknown;
}

export function errorAt(path: Path, value: unknown, fault: Fault): Diagnostic {
  return { ...fault, severity: "error", path, value };
}

export function warningAt(path: Path, value: unknown, fault: Fault): Diagnostic {
  return { ...fault, severity: "warning", path, value };
}

export function isError(diagnostic: Diagnostic): boolean {
  return diagnostic.severity === "error";
}

export function under(prefix: Path, diagnostics: readonly Diagnostic[]): Diagnostic[] {
  return diagnostics.map((diagnostic) => ({ ...diagnostic, path: [...prefix, ...diagnostic.path] }));
}

/** The inputs that are maps. Their keys are the user's own, so no front end renames them. */
export const MAP_INPUTS: readonly string[] = ["services", "metadata"];

export function pathIn(terms: Terms, path: Path): Path {
  const isInputKey = (step: string | number, position: number): step is string =>
    typeof step === "string" && !MAP_INPUTS.includes(String(path[position - 1]));
  return path.map((step, position) => (isInputKey(step, position) ? terms.input(step) : step));
}

/** The diagnostic in another front end's terms. */
export function translated(diagnostic: Diagnostic, terms: Terms): Diagnostic {
  const { path, messages } = diagnostic;
  return {
    ...diagnostic,
    path: pathIn(terms, path),
    problem: inTerms(messages.problem, terms),
    fix: inTerms(messages.fix, terms),
  };
}

export function formatPath(path: Path): string {
  const steps = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${printable(step)}`));
  return steps.join("").replace(/^\./, "");
}

export function formatFault({ code, problem, fix }: Pick<Fault, "code" | "problem" | "fix">): string {
  return `${problem} ${fix} [${code}]`;
}

export function formatDiagnostic(diagnostic: Diagnostic): string {
  const { path, value } = diagnostic;
  const place = [formatPath(path), value === undefined ? "" : quote(value)].filter(Boolean).join(" = ");
  return place === "" ? formatFault(diagnostic) : `${place}: ${formatFault(diagnostic)}`;
}

/** The one error that a user can fix. Front ends print its diagnostics. Any other error is a bug in mlsched. */
export class Failure extends Error {
  readonly diagnostics: readonly Diagnostic[];
  /** The first diagnostic. */
  readonly fault: Diagnostic;

  constructor(code: string, problem: Message, fix: Message);
  constructor(diagnostics: readonly Diagnostic[]);
  constructor(given: string | readonly Diagnostic[], problem: Message = "", fix: Message = "") {
    const diagnostics = typeof given === "string" ? [errorAt([], undefined, new Fault(given, problem, fix))] : given;
    super(diagnostics.map(formatDiagnostic).join("\n"));
    this.diagnostics = diagnostics;
    this.fault = diagnostics[0] as Diagnostic;
  }

  static of(fault: Fault): Failure {
    return new Failure([errorAt([], undefined, fault)]);
  }
}

/** Whether `error` is a `Failure` with one of these codes. */
export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Failure && codes.includes(error.fault.code);
}

/** For work whose `Failure` must not stop the run. */
export async function ignoreFailure<Value>(ask: () => Promise<Value>): Promise<Value | undefined> {
  try {
    return await ask();
  } catch (error) {
    if (error instanceof Failure) return undefined;
    throw error;
  }
}

export function throwErrors(diagnostics: readonly Diagnostic[]): void {
  if (diagnostics.some(isError)) throw new Failure(diagnostics.filter(isError));
}

/** The parsed value. Throws when it is a fault, and quotes the `given` text. */
export function orThrow<Value>(parsed: Value | Fault, given: unknown): Value {
  if (parsed instanceof Fault) throw new Failure([errorAt([], given, parsed)]);
  return parsed;
}
