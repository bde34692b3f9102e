import type { Backend } from "../backend.js";
import { RunCache } from "../run-cache.js";
import type { Connection } from "../settings.js";
import { h2oActivity } from "./activity.js";
import { Api } from "./api.js";
import { ConfigStore, presetsReply } from "./configs.js";
import { compileErrors } from "./dated/live.js";
import { Directory } from "./directory.js";
import { Renewer } from "./renewer.js";
import { Routes } from "./routes.js";
import { Warnings } from "./warnings.js";
import { h2oOwners, Writer } from "./writer.js";

export function h2oBackend(connection: Connection): Backend {
  const api = new Api(connection);
  const directory = new Directory(api);
  const store = new ConfigStore(api, directory);
  const renewer = new Renewer(store, new Routes(directory, store));
  const writer = new Writer(store, renewer);
  const warnings = new Warnings(api, directory, store);
  const presets = new RunCache(async () =>
    (await api.get("deployer", "deploymentSchedulePresets")).parse(presetsReply),
  );

  return {
    platform: "h2o",
    owners: h2oOwners(store, writer),
    server: () => api.environment(),
    isServer: (recorded) => api.isEnvironment(recorded),
    sandboxTime: () => api.sandboxClock.read(),
    scope: (given) => directory.workspaces.resolve(given),
    deployments: (scopeId, options) => directory.deployments.list(scopeId, options),
    endpoints: (scopeId, options) => directory.endpoints.list(scopeId, options),
    activity: (_, short) => h2oActivity(api, short),
    maxReplicas: () => warnings.maxReplicas.get(),
    presets: () => presets.get(),
    read: async (kind, parentId, options) => warnings.remember(kind, (await store.read(kind, parentId, options))?.live),
    validate: async (kind, change) => [...compileErrors(kind, change), ...(await warnings.about(kind, change))],
    write: (kind, change) => writer.write(kind, change),
    remove: (kind, current, now) => writer.remove(kind, current, now),
    override: (kind, change) => writer.override(kind, change),
    renew: (kind, parentId, options) => renewer.renew(kind, parentId, options),
  };
}
