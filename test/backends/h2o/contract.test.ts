import { describe } from "vitest";
import { shortId } from "../../../provider/model/parents.js";
import { testSandbox } from "../../support/sandbox.js";
import { backendContract } from "../contract.js";
import { backendOn } from "./demo.js";

describe.each([
  { missingConfig: "empty" },
  { missingConfig: "not-found" },
  { missingConfig: "empty", omitZeroValues: true, presetSurvivesClear: true, clearWhilePaused: true, pageSize: 1 },
] as const)("H2O with %o", (settings) => {
  backendContract(async () => {
    const sandbox = await testSandbox({ settings, fleet: { workspaces: [{ name: "team" }] } });
    return {
      scopeName: "team",
      backend: () => backendOn(sandbox),
      addDeployment: async (name, replicas) => sandbox.addDeployment({ name, replicas }).resourceName,
      addEndpoint: async (name, target) => sandbox.addEndpoint({ name, target }).resourceName,
      async delete(id) {
        if (id.includes("/endpoints/")) sandbox.deleteEndpoint({ endpoint: shortId(id) });
        else sandbox.deleteDeployment({ deployment: shortId(id) });
      },
      pause: async (id) => void sandbox.updateDeployment({ deployment: shortId(id), paused: true }),
    };
  });
});
