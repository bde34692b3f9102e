// Helpers for tests that run beside the cluster of tools/cluster/main.ts.
export { interceptorProxy } from "../../../tools/cluster/http-add-on.js";
export { admin, freshNamespace, ref, removeNamespace, serviceAccount, withoutOwners } from "./admin.js";
export { bareApiServer } from "./bare-api-server.js";
export { eventually } from "./eventually.js";
export { allowInterceptor, createRoute, ownInterceptor, request } from "./routes.js";
export {
  createWorkload,
  podLog,
  podsOf,
  replicasOf,
  setReady,
  setSchedulable,
  untilEndpoints,
  untilNoEndpoints,
} from "./workloads.js";
