import type { Backend } from "../backend.js";
import { RunCache } from "../requests/run-cache.js";
import type { Connection } from "../settings.js";
import { Advice } from "./advice.js";
import { Api } from "./api.js";
import { directoryOf } from "./directory.js";
import { presetsReply } from "./kinds.js";
import { Store } from "./store.js";

export function h2oBackend(connection: Connection): Backend {
  const api = new Api(connection);
  const directory = directoryOf(api);
  const store = new Store(api, directory);
  const advice = new Advice(api, directory, store);
  const presets = new RunCache(async () =>
    (await api.get("deployer", "deploymentSchedulePresets")).parse(presetsReply),
  );

  return {
    platform: "h2o",
    server: () => api.environment(),
    isServer: (recorded) => api.isEnvironment(recorded),
    scope: (given) => directory.workspaces.resolve(given),
    deployments: (scopeId, options) => directory.deployments.list(scopeId, options),
    endpoints: (scopeId, options) => directory.endpoints.list(scopeId, options),
    presets: () => presets.get(),
    read: (kind, parentId, options) => store.read(kind, parentId, options),
    validate: (kind, change) => advice.on(kind, change),
    write: (kind, change) => store.write(kind, change),
    remove: (kind, current) => store.remove(kind, current),
  };
}
