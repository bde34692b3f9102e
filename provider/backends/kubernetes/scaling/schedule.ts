// DeploymentSchedule on Kubernetes.

import { Failure } from "../../../core/diagnostic.js";
import { winningScalingWindow } from "../../../core/rules.js";
import { minuteOf } from "../../../core/time.js";
import { isOpen } from "../../../core/window.js";
import type { Live } from "../../backend.js";
import { FRESH } from "../../run-cache.js";
import type { KindBackend } from "../cluster.js";
import { kedaErrors, validateScaling } from "./checks.js";
import { existingDeployment, lastModified, makeSnapshot, readSnapshot, type Snapshot } from "./deployments.js";
import { entriesOf } from "./format.js";
import { type DeploymentRef, handEditsOf, kedaStatusFault, removeEntry, storeEntry } from "./scaled-object.js";

const KIND = "DeploymentSchedule";

function liveOf(ref: DeploymentRef, { parent, object }: Snapshot): Live<typeof KIND> {
  const entry = entriesOf(object)[KIND];
  if (!object || !entry) return { parent, exists: false, config: { enabled: false, windows: [] } };
  const { config, modified } = entry;
  const now = minuteOf(new Date());
  // Computed here, because KEDA's status shows every trigger as inactive when the spec has a formula.
  const open = config.enabled && !parent.paused ? config.windows.filter((window) => isOpen(window, now)) : [];
  const handEdits = handEditsOf(ref.deployment, object);
  return {
    parent,
    exists: true,
    config,
    handEdits,
    trouble: kedaStatusFault(object),
    lastModifiedTime: lastModified(modified, [object], handEdits),
    activeWindow: winningScalingWindow(open)?.name,
  };
}

export function deploymentSchedules(refOf: (deploymentId: string) => DeploymentRef): KindBackend<typeof KIND> {
  return {
    async read(parentId, options) {
      const ref = refOf(parentId);
      const snapshot = await readSnapshot(ref, options);
      return snapshot && liveOf(ref, snapshot);
    },

    validate(change) {
      const ref = refOf(change.current.parent.id);
      return validateScaling(ref, KIND, change, (options) => kedaErrors(ref, change, options));
    },

    async write(change) {
      const ref = refOf(change.current.parent.id);
      const deployment = await existingDeployment(ref, FRESH);
      const [error] = await kedaErrors(ref, change, { fresh: !change.current.exists });
      if (error) throw Failure.of(error);
      return liveOf(ref, await makeSnapshot(ref, deployment, await storeEntry(ref, KIND, change, {})));
    },

    remove: ({ parent }) => removeEntry(refOf(parent.id), KIND),
  };
}
