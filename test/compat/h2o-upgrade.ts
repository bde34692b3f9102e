import { expect } from "vitest";
import type { TestSandbox } from "../support/sandbox.js";
import type { Engine } from "./engines.js";
import { appliedSandbox, editOnServer, storedFor } from "./release.js";

/** Each config on the server, by its parent's name and its kind. */
function configsOn(sandbox: TestSandbox) {
  const { deployments, endpoints } = sandbox.getWorkspace({ workspace: "fraud" });
  const configs = [
    ...[...deployments, ...endpoints].map(({ name, schedule }) => [`${name} schedule`, schedule]),
    ...deployments.map(({ name, onDemand }) => [`${name} on demand`, onDemand]),
  ];
  return Object.fromEntries(configs.filter(([, config]) => config));
}

function writtenParents(sandbox: TestSandbox) {
  const { deployments, endpoints } = sandbox.getWorkspace({ workspace: "fraud" });
  const written = [...deployments, ...endpoints].filter(({ id }) =>
    sandbox.writes().some(({ path }) => path.includes(id)),
  );
  return written.map(({ name }) => name).sort();
}

/** Swaps the workspace's name and id. The engine then updates every resource, although the swap needs no write. */
function withWorkspaceRespelled(program: string) {
  const [name, id] = ['"fraud"', '"00000000-0000-4000-8000-000000000001"'];
  return program.replace(new RegExp(`${name}|${id}`, "g"), (found) => (found === name ? id : name));
}

/** Takes over what 3b28c52 applied to H2O. Each of the three steps starts from a state that 3b28c52 stored. */
export async function upgradeOnH2O(start: (env: NodeJS.ProcessEnv) => Promise<Engine>) {
  const sandbox = await appliedSandbox();
  const engine = await start(sandbox.env);
  const program = storedFor(sandbox, `h2o/${engine.programFile}`);
  const state = (name: string) => storedFor(sandbox, `h2o/${engine.name}-${name}.json`);
  const applied = configsOn(sandbox);

  await engine.load(program, state("state"));
  const { resources } = await engine.drift();
  const clean = ["gpu", "cpu", "batch", "ranker", "scoring", "nightly", "rank", "explainer", "spare"];
  expect(Object.fromEntries(resources.map(({ name, result }) => [name, result]))).toEqual({
    ...Object.fromEntries(clean.map((name) => [name, "clean"])),
    // A plan hides their secret inputs.
    vault: "not-checked",
    hidden: "not-checked",
  });
  await engine.expectNoChanges();
  expect(sandbox.writes()).toEqual([]);

  // The update undoes the three edits that this state has seen, and changes one timeout.
  editOnServer(sandbox);
  await engine.load(withWorkspaceRespelled(program).replace('"1h30m"', '"2h"'), state("state-drifted"));
  expect(await engine.apply()).toBe(11);
  expect(writtenParents(sandbox)).toEqual(["explainer", "gpu", "score", "vault"]);
  expect(configsOn(sandbox)).toEqual({
    ...applied,
    "vault on demand": { ...applied["vault on demand"], idleTimeout: "7200s" },
  });

  await engine.load(program, state("state"));
  await engine.destroy();
  expect(configsOn(sandbox)).toEqual({ "legacy schedule": applied["legacy schedule"] });
}
