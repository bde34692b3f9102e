import { winningScalingWindow } from "../../../core/rules.js";
import { minuteOf } from "../../../core/time.js";
import { isOpen } from "../../../core/window.js";
import type { Live } from "../../backend.js";
import { FRESH } from "../api.js";
import type { KindBackend } from "../cluster.js";
import {
  existingDeployment,
  kedaObstacles,
  lastModified,
  refuseObstacles,
  type Snapshot,
  snapshotOf,
  snapshotWith,
  vetted,
} from "./common.js";
import { kedaTrouble } from "./keda-status.js";
import { handEditsOf, removeEntry, storeEntry } from "./scaled-object.js";
import type { Site } from "./site.js";
import { storedOn } from "./stored.js";

const KIND = "DeploymentSchedule";

function liveOf(site: Site, { parent, object }: Snapshot): Live<typeof KIND> {
  const entry = storedOn(object)[KIND];
  if (!object || !entry) return { parent, exists: false, config: { enabled: false, windows: [] } };
  const { config, modified } = entry;
  const now = minuteOf(new Date());
  // Under a formula, KEDA's own status shows every window as inactive.
  const open = config.enabled && !parent.paused ? config.windows.filter((window) => isOpen(window, now)) : [];
  const handEdits = handEditsOf(site, object);
  return {
    parent,
    exists: true,
    config,
    handEdits,
    trouble: kedaTrouble(object),
    lastModifiedTime: lastModified(modified, [object], handEdits),
    activeWindow: winningScalingWindow(open)?.name,
  };
}

export function deploymentSchedules(siteOf: (deploymentId: string) => Site): KindBackend<typeof KIND> {
  return {
    async read(parentId, options) {
      const site = siteOf(parentId);
      const snapshot = await snapshotOf(site, options);
      return snapshot && liveOf(site, snapshot);
    },

    validate(change) {
      const site = siteOf(change.current.parent.id);
      return vetted(site, KIND, change, (options) => kedaObstacles(site, change, options));
    },

    async write(change) {
      const site = siteOf(change.current.parent.id);
      const deployment = await existingDeployment(site, FRESH);
      refuseObstacles(await kedaObstacles(site, change, { fresh: !change.current.exists }));
      return liveOf(site, await snapshotWith(site, deployment, await storeEntry(site, KIND, change, {})));
    },

    remove: ({ parent }) => removeEntry(siteOf(parent.id), KIND),
  };
}
