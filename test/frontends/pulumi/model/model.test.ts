import fc from "fast-check";
import { expect, test } from "vitest";
import type { Kind } from "../../../../provider/model/kinds.js";
import { startTestSandbox, type TestSandbox } from "../../../support/sandbox.js";
import { Engine } from "../engine.js";
import { KINDS, SUBJECTS } from "../trio.js";
import { type Fault, Model, type Value } from "./model.js";

const PARENTS = ["p", "q", "r"];
const TARGETS = ["scorer-cpu", "explainer"];

/** Each kind's third field: the input, its two values, and how another user sets it along with `enabled`. */
const EXTRAS = {
  DeploymentSchedule: {
    key: "preset",
    values: ["small", "large"],
    get: (sandbox: TestSandbox, name: string) => sandbox.deployment(name).schedule?.preset,
    set: (sandbox: TestSandbox, deployment: string, enabled: boolean, preset: string) =>
      sandbox.setDeploymentSchedule({ deployment, enabled, preset }),
  },
  EndpointSchedule: {
    key: "defaultTarget",
    values: TARGETS,
    get: (sandbox: TestSandbox, name: string) => sandbox.endpoint(name).target,
    set(sandbox: TestSandbox, endpoint: string, enabled: boolean, target: string) {
      sandbox.setEndpointSchedule({ endpoint, enabled });
      sandbox.updateEndpoint({ endpoint, target });
    },
  },
  OnDemandConfig: {
    key: "coldStartTimeout",
    values: ["30s", "90s"],
    get: (sandbox: TestSandbox, name: string) => sandbox.deployment(name).onDemand?.coldStartTimeout,
    set: (sandbox: TestSandbox, deployment: string, enabled: boolean, coldStartTimeout: string) =>
      sandbox.setOnDemand({ deployment, enabled, coldStartTimeout }),
  },
};

const FAULTS = {
  "writes fail": { fault: "status", status: 503, method: "PATCH" },
  "replies to writes are lost": { fault: "lost-reply", method: "PATCH" },
  "reads fail": { fault: "status", status: 500, method: "GET" },
} as const;

/** Does each step both to the real things and to the model. */
class World {
  readonly model: Model;
  readonly engine: Engine;
  readonly #subject;
  readonly #extra;

  constructor(
    private readonly kind: Kind,
    private readonly sandbox: TestSandbox,
    private readonly outcomes: Set<string>,
  ) {
    this.model = new Model(kind === "EndpointSchedule", kind !== "OnDemandConfig");
    this.engine = new Engine(kind, { ...sandbox.env, MLSCHED_MAX_RETRIES: "0" });
    [this.#subject, this.#extra] = [SUBJECTS[kind], EXTRAS[kind]];
    for (const parent of PARENTS) {
      this.#subject.add(sandbox, parent);
      this.model.create(parent);
    }
  }

  /** A new resource takes a parent that no other names. */
  declare({ name, value, adopt }) {
    const { code } = this.model;
    const free = PARENTS.find((parent) => ![...code.values()].some((other) => other.parent === parent));
    code.set(name, { parent: code.get(name)?.parent ?? free ?? "p", value, adopt });
  }

  move({ name, parent }) {
    const declared = this.model.code.get(name);
    if (declared) this.model.code.set(name, { ...declared, parent });
  }

  rename({ name, to }) {
    const declared = this.model.code.get(name);
    if (declared && this.model.code.delete(name)) this.model.code.set(to, declared);
  }

  remove({ name }) {
    this.model.code.delete(name);
  }

  editElsewhere({ parent, value }: { parent: string; value: Required<Value> }) {
    if (this.model.parents.get(parent)!.paused) return;
    this.#subject.edit(this.sandbox, parent, value.level);
    this.#extra.set(this.sandbox, parent, value.enabled, this.#extra.values[value.extra]);
    this.model.replace(this.model.parents.get(parent)!, value);
  }

  clearElsewhere({ parent }) {
    if (this.model.parents.get(parent)!.paused) return;
    this.#subject.clear(this.sandbox, parent);
    this.model.clear(this.model.parents.get(parent)!);
  }

  recreate({ parent }) {
    this.#subject.remove(this.sandbox, parent);
    this.#subject.add(this.sandbox, parent);
    this.model.create(parent);
  }

  pause({ parent, paused }) {
    if (this.kind === "EndpointSchedule") return;
    this.sandbox.updateDeployment({ deployment: parent, paused });
    this.model.parents.get(parent)!.paused = paused;
  }

  wait({ hours }) {
    this.sandbox.advanceClock({ by: `${hours}h` });
    this.model.hour = (this.model.hour + hours) % 24;
  }

  async run({ refresh, apply, fault }: { refresh: boolean; apply: boolean; fault?: Fault }) {
    if (fault) {
      const path = this.#subject.view(this.sandbox, fault.parent).resourceName;
      this.sandbox.addFault({ ...FAULTS[fault.effect], path, times: "always" });
    }
    const program = new Map([...this.model.code].map(([name, declared]) => [name, this.#argsOf(declared)]));
    const error = await this.engine.run({ refresh, program: apply ? program : undefined });
    this.sandbox.clearFaults();

    const codes = this.model.run({ refresh, apply, fault });
    if (codes.length === 0) expect(error).toBeUndefined();
    else expect(error ?? "a success").toMatch(new RegExp(`\\[(${codes.join("|")})\\]`));
    this.outcomes.add(codes[0] ?? "success");

    expect(PARENTS.map((name) => this.#onServer(name))).toEqual([...this.model.parents.values()].map((p) => p.value));
    expect(this.engine.state.map(({ name, outputs }) => ({ name, outputs }))).toMatchObject(
      this.model.state.map(({ name, parent, known }) => ({
        name,
        outputs: { [this.#subject.parentKey]: parent.name, enabled: known.enabled, ...this.#subject.args(known.level) },
      })),
    );
  }

  /** Takes the steps that the errors name, after which the server must hold just what the code says. */
  async mend() {
    const { code } = this.model;
    for (const parent of PARENTS) this.pause({ parent, paused: false });
    const byParent = new Map([...code].map(([name, declared]) => [declared.parent, { name, declared }]));
    code.clear();
    for (const { name, declared } of byParent.values()) code.set(name, { ...declared, adopt: true });
    await this.run({ refresh: true, apply: true });
    for (const { parent, value } of code.values()) expect(this.#onServer(parent)).toEqual(value);

    this.sandbox.clearRequests();
    await this.run({ refresh: true, apply: true });
    expect(this.sandbox.writes()).toEqual([]);
  }

  #argsOf({ parent, value: { enabled, level, extra }, adopt }) {
    const place = { workspace: "fraud", [this.#subject.parentKey]: parent };
    return { ...place, ...this.#subject.args(level), enabled, adopt, [this.#extra.key]: this.#extra.values[extra] };
  }

  #onServer(name: string): Value {
    const extra = this.#extra.values.indexOf(this.#extra.get(this.sandbox, name));
    const enabled = this.#subject.config(this.sandbox, name)?.enabled ?? false;
    return { enabled, level: this.#subject.level(this.sandbox, name), extra: extra < 0 ? undefined : extra };
  }
}

const name = fc.constantFrom("a", "b", "c");
const parent = fc.constantFrom(...PARENTS);
const mostly = fc.constantFrom(true, true, true, false);
const seldom = mostly.map((flag) => !flag);
const value = fc.record({ enabled: mostly, level: fc.constantFrom(2, 3, 4), extra: fc.constantFrom(0, 1) });
const fault = fc.record({ parent, effect: fc.constantFrom(...Object.keys(FAULTS)) });
const step = (weight: number, action: string, fields: object) => ({
  weight,
  arbitrary: fc.tuple(fc.constant(action), fc.record(fields)),
});
const steps = fc.oneof(
  step(8, "declare", { name, value, adopt: seldom }),
  step(1, "move", { name, parent }),
  step(2, "rename", { name, to: name }),
  step(2, "remove", { name }),
  step(3, "editElsewhere", { parent, value }),
  step(1, "clearElsewhere", { parent }),
  step(1, "recreate", { parent }),
  step(2, "pause", { parent, paused: seldom }),
  step(1, "wait", { hours: fc.integer({ min: 1, max: 12 }) }),
  step(6, "run", { refresh: seldom, apply: fc.constant(true) }),
  step(1, "run", { refresh: fc.constant(true), apply: fc.constant(false) }),
  step(4, "run", { refresh: seldom, apply: fc.constant(true), fault }),
);
const settings = fc.record({
  missingConfig: fc.constantFrom("empty", "not-found"),
  omitZeroValues: fc.boolean(),
  respell: fc.boolean(),
  pageSize: fc.constantFrom(2, 100),
});

test.each(KINDS)(
  "after any edits to the code and the server, refreshes and faults, a %s agrees with a simple model",
  { timeout: 600_000 },
  async (kind) => {
    const outcomes = new Set<string>();
    const property = fc.asyncProperty(
      settings,
      fc.array(steps, { maxLength: 60, size: "max" }),
      async (server, all) => {
        const sandbox = await startTestSandbox({ settings: server, now: "2027-01-04T08:00Z" });
        try {
          const world = new World(kind, sandbox, outcomes);
          for (const [action, fields] of all) await world[action](fields);
          await world.mend();
        } finally {
          await sandbox.close();
        }
      },
    );
    await fc.assert(property, {
      seed: Number(process.env.MODEL_SEED ?? 1),
      numRuns: Number(process.env.MODEL_RUNS ?? 30),
    });
    const expected = ["success", "already-exists", "edited-elsewhere", "shared-parent", "server-error", "unreachable"];
    expect([...outcomes]).toEqual(
      expect.arrayContaining(kind === "EndpointSchedule" ? expected : [...expected, "paused"]),
    );
  },
);
