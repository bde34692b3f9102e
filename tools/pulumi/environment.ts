import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Pulumi } from "./engine.js";

const personal = /^(H2O|MLOPS_|MLSCHED_|PULUMI_|KUBECONFIG$|KUBERNETES_)/i;

/**
 * A whole environment in which Pulumi keeps its state and settings in `folder`, needs no account, and cannot see
 * the user's own stacks, H2O platform or cluster.
 */
export async function isolatedEnvironment(pulumi: Pulumi, folder: string): Promise<NodeJS.ProcessEnv> {
  const state = join(folder, "state");
  // Left unset, these two would fall back to the files in the user's home.
  const h2oConfig = join(folder, "h2o-cli-config.toml");
  const kubeconfig = join(folder, "kubeconfig");
  await mkdir(state, { recursive: true });
  await writeFile(h2oConfig, "");
  await writeFile(kubeconfig, "apiVersion: v1\nkind: Config\n");
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !personal.test(name))),
    PATH: pulumi.path,
    H2OCONFIG: h2oConfig,
    KUBECONFIG: kubeconfig,
    PULUMI_HOME: join(folder, "home"),
    // Pulumi writes its metadata files in place. A kill can leave one empty, and then the stack cannot be loaded.
    PULUMI_BACKEND_URL: `${pathToFileURL(state).href}?metadata=skip`,
    PULUMI_CONFIG_PASSPHRASE: "throwaway",
    PULUMI_SKIP_UPDATE_CHECK: "true",
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
  };
}
