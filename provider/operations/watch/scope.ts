import { forgetAll } from "../../core/collections.js";
import { Failure, type Fault, formatFault } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import { readForStatus } from "../../load/for-status.js";
import { type Host, timeOnH2o, type Where } from "../../load/snapshot.js";
import type { PlatformRules } from "../../model/platform.js";
import type { ProblemOptions } from "../../reports/problems/index.js";
import { statusOfEach } from "../../reports/status/index.js";
import type { StatusReport } from "../../reports/status/json.js";
import { type Sample, sampleOf, samplesOf } from "../../reports/watch/samples.js";
import { renew } from "../renew.js";

export interface ScopeOptions extends Pick<ProblemOptions, "policy" | "startMinutes"> {
  readonly context?: string;
  /** The pause between two reads. */
  readonly intervalMs: number;
  readonly host: Host;
  log(line: string): void;
}

/** A read that takes longer than this, and twice as long as the last one, counts as failed until it ends. */
const SLOW_READ_MS = 60_000;
const RENEW_EVERY_MS = 3_600_000;
/** A failed renewal is tried again after this many intervals. */
const INTERVALS_TO_RETRY = 10;

/** Lines for the log, by a key that stays the same while the trouble lasts. */
type Troubles = ReadonlyMap<string, string>;

function troublesOf({ problems, findings, notChecked }: StatusReport): Troubles {
  return new Map([
    ...problems.map((each) => {
      const key = [each.severity, each.code, each.endpoint?.id, each.deployment?.id].filter(Boolean).join(" ");
      return [key, `${each.severity}: ${formatFault(each)}`] as const;
    }),
    ...findings
      .filter(({ severity, accepted }) => severity === "error" && !accepted)
      .map((each) => [["finding", each.code, ...each.subjects].join(" "), `finding: ${formatFault(each)}`] as const),
    ...notChecked.map(({ what, reason }) => [`not-checked ${what}`, `not checked: ${what}: ${reason}`] as const),
  ]);
}

/** Even a bug that one scope brings out must not stop the watcher. */
function faultOf(error: unknown): Pick<Fault, "code" | "problem" | "fix"> {
  return error instanceof Failure
    ? error.fault
    : { code: "bug", problem: `${error}.`, fix: "Report this as a bug in mlsched." };
}

/** What the watcher knows of one workspace or namespace. Its methods never throw. */
export class WatchedScope {
  readonly #labels: Sample["labels"];
  readonly #where: Where;
  #lastReadAt = 0;
  #latest?: { readonly samples: readonly Sample[]; readonly staleAt: number };
  #troubles: Troubles = new Map();
  /** The code of the last read's failure. */
  #failure?: string;
  #renewal?: { readonly isDone: boolean; readonly nextAt: number };

  constructor(
    readonly platform: PlatformRules,
    private readonly name: string,
    private readonly options: ScopeOptions,
  ) {
    this.#labels = { platform: platform.name, scope: name };
    this.#where = { [platform.scopeKey]: name, ...(platform.scopeKey === "namespace" && { context: options.context }) };
  }

  /** Without a good and recent read, there are only the samples that say so. */
  samples(): Sample[] {
    const latest = this.#latest && Date.now() < this.#latest.staleAt ? this.#latest.samples : undefined;
    return [
      ...sampleOf("readSuccess", this.#labels, latest !== undefined),
      ...sampleOf("lastRead", this.#labels, this.#lastReadAt / 1000),
      ...sampleOf("renewSuccess", this.#labels, this.#renewal?.isDone ?? null),
      ...(latest ?? []),
    ];
  }

  async read(): Promise<void> {
    const { host, policy, startMinutes, intervalMs } = this.options;
    const started = Date.now();
    try {
      const snapshots = await readForStatus([this.#where], host, policy);
      const report = statusOfEach(snapshots, {
        now: await this.#time(),
        timezone: "UTC",
        policy,
        startMinutes,
      }) as StatusReport;
      const samples = samplesOf(report, this.#labels);
      if (this.#failure !== undefined || this.#lastReadAt === 0) this.#log("read.");
      this.#logChanges(troublesOf(report));
      const now = Date.now();
      this.#latest = { samples, staleAt: now + intervalMs + Math.max(SLOW_READ_MS, 2 * (now - started)) };
      [this.#lastReadAt, this.#failure] = [now, undefined];
    } catch (error) {
      const fault = faultOf(error);
      if (fault.code !== this.#failure) this.#log(`cannot read: ${formatFault(fault)}`);
      [this.#latest, this.#failure] = [undefined, fault.code];
    }
    // Many of the core's caches have the time in their keys, so they would only grow.
    forgetAll();
  }

  async renewIfDue(): Promise<void> {
    if (Date.now() < (this.#renewal?.nextAt ?? 0)) return;
    const { host, intervalMs } = this.options;
    let isDone = false;
    try {
      const options = { now: await this.#time(), timezone: "UTC", dryRun: false, host };
      const { verdict, workspaces } = await renew({ workspaces: [this.name] }, options);
      for (const { type, name, result, reason } of workspaces.flatMap(({ schedules }) => schedules)) {
        if (reason) this.#log(`cannot renew ${type} ${quote(name)}: ${formatFault(reason)}`);
        else if (result === "renewed") this.#log(`renewed ${type} ${quote(name)}.`);
      }
      isDone = verdict === "done";
    } catch (error) {
      this.#log(`cannot renew: ${formatFault(faultOf(error))}`);
    }
    const pause = isDone ? RENEW_EVERY_MS : Math.min(RENEW_EVERY_MS, INTERVALS_TO_RETRY * intervalMs);
    this.#renewal = { isDone, nextAt: Date.now() + pause };
  }

  /** The metrics have only the codes, so the log gives each cause and fix, once. */
  #logChanges(troubles: Troubles): void {
    for (const [key, line] of troubles) if (!this.#troubles.has(key)) this.#log(line);
    for (const key of this.#troubles.keys()) if (!troubles.has(key)) this.#log(`ended: ${key}`);
    this.#troubles = troubles;
  }

  async #time(): Promise<Date> {
    return this.#where.workspace === undefined ? new Date() : timeOnH2o(this.options.host.env);
  }

  #log(text: string): void {
    this.options.log(`${this.platform.scopeKey} ${quote(this.name)}: ${text}`);
  }
}
