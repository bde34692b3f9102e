import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import type { KubeConfig } from "@kubernetes/client-node";
import { parse } from "yaml";
import { Failure, hasCode } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import { proxyFor } from "../../requests/proxy.js";
import { badSetting, type Connection, setting, whereToSet } from "../../settings.js";

type Client = typeof KubeConfig;

/** Every kubeconfig has this key, in YAML or JSON, and no path does. */
const IS_TEXT = /\n|clusters"?\s*:/;

function fromText(Client: Client, text: string, folder: string): KubeConfig {
  const config = new Client();
  // kubectl accepts an empty file, and the client does not.
  if (text.trim() === "") return config;
  config.loadFromString(text, { onInvalidEntry: "filter" });
  config.makePathsAbsolute(folder);
  for (const { exec } of config.users) {
    // The client would look for a plugin's relative path in the working directory.
    if (exec?.command?.includes("/")) exec.command = resolve(folder, exec.command);
  }
  // The client overlooks `tokenFile`, which is how a rotating token is given.
  const written: { name?: string; user?: { tokenFile?: string } }[] = parse(text, { logLevel: "silent" }).users ?? [];
  config.users = config.users.map((user) => {
    const file = written.find(({ name }) => name === user.name)?.user?.tokenFile;
    if (!file) return user;
    return {
      ...user,
      token: undefined,
      authProvider: { name: "tokenFile", config: { tokenFile: resolve(folder, file) } },
    };
  });
  return config;
}

/** As kubectl merges them: the first to define a name wins. */
function merged(Client: Client, configs: readonly KubeConfig[]): KubeConfig {
  const config = new Client();
  config.loadFromOptions({
    clusters: configs.flatMap(({ clusters }) => clusters),
    users: configs.flatMap(({ users }) => users),
    contexts: configs.flatMap(({ contexts }) => contexts),
    currentContext: configs.find(({ currentContext }) => currentContext)?.currentContext,
  });
  return config;
}

function find(Client: Client, connection: Connection): KubeConfig {
  const { env } = connection;
  const given = setting(connection, "kubeconfig");
  const read = (what: string, text: () => string, folder: string): KubeConfig => {
    try {
      return fromText(Client, text(), folder);
    } catch (error) {
      // The parser's own message quotes the text, credentials and all.
      const { mark, syscall, code } = error as NodeJS.ErrnoException & { mark?: { line: number } };
      const cause = syscall ? `cannot be read (${code})` : `is not valid${mark ? ` near line ${mark.line + 1}` : ""}`;
      throw new Failure("bad-kubeconfig", `${what} ${cause}.`, "Correct it until `kubectl config view` accepts it.");
    }
  };
  if (given && IS_TEXT.test(given)) {
    // Trimming would take the indentation from the first line alone.
    const text = connection.given.kubeconfig?.trim() ? connection.given.kubeconfig : given;
    return read("The kubeconfig's text", () => text, ".");
  }

  const home = env.HOME || homedir();
  const paths = given?.split(delimiter).map((path) => path.replace(/^~(?=\/)/, () => home));
  const files = (paths ?? [join(home, ".kube", "config")]).filter((path) => existsSync(path));
  if (files.length > 0) {
    const each = (file: string) =>
      read(`The kubeconfig ${quote(file)}`, () => readFileSync(file, "utf8"), dirname(file));
    return merged(Client, files.map(each));
  }
  const fix = `Set ${whereToSet(connection, "kubeconfig")} to a kubeconfig's path or text.`;
  // What was given is not shown: it may be a kubeconfig in some other encoding.
  if (given) throw new Failure("bad-kubeconfig", "The kubeconfig setting names no file that exists.", fix);
  if (!env.KUBERNETES_SERVICE_HOST) throw new Failure("not-configured", "No kubeconfig was found.", fix);
  const inCluster = new Client();
  inCluster.loadFromCluster();
  return inCluster;
}

/** A cluster's `server` in the form that state records. Undefined when it is not an HTTP or HTTPS URL. */
function serverUrl(server: string): string | undefined {
  const url = URL.parse(server.includes("://") ? server : `https://${server}`);
  return url && /^https?:$/.test(url.protocol) ? url.origin + url.pathname.replace(/\/+$/, "") : undefined;
}

/**
 * A context of the user's kubeconfig whose cluster has this server URL. Prefers the current context, and then the first.
 * Sends no request and runs no credential plugin.
 */
export async function contextOfServer(connection: Connection, server: string): Promise<string | undefined> {
  let config: KubeConfig;
  try {
    config = find((await import("@kubernetes/client-node")).KubeConfig, connection);
  } catch (error) {
    if (hasCode(error, "not-configured")) return undefined;
    throw error;
  }
  const names = [setting(connection, "context") ?? config.currentContext, ...config.contexts.map(({ name }) => name)];
  return names.find((name) => {
    const context = config.getContextObject(name);
    const cluster = context && config.getCluster(context.cluster);
    return cluster && serverUrl(cluster.server) === server;
  });
}

export interface Kubeconfig {
  /** Holds only the chosen cluster and user. */
  readonly config: KubeConfig;
  readonly context: string;
  readonly server: string;
}

/** Reads the kubeconfig anew, with its context chosen. Unlike the client's own search, it never settles for localhost. */
export async function loadKubeconfig(connection: Connection): Promise<Kubeconfig> {
  const config = find((await import("@kubernetes/client-node")).KubeConfig, connection);
  const chosen = setting(connection, "context");
  const names = config.contexts.map(({ name }) => quote(name)).join(", ");
  if (chosen && !config.getContextObject(chosen)) {
    throw badSetting(connection, "context", `one of the kubeconfig's contexts (${names || "it has none"})`);
  }
  if (chosen) config.setCurrentContext(chosen);

  const [context, cluster] = [config.currentContext, config.getCurrentCluster()];
  if (!cluster) {
    const fix = names
      ? `Set ${whereToSet(connection, "context")} to one of ${names}.`
      : `Set ${whereToSet(connection, "kubeconfig")} to one that does.`;
    throw new Failure("not-configured", "The kubeconfig has no current context that names a cluster.", fix);
  }
  const server = serverUrl(cluster.server);
  if (!server) {
    const problem = `The server of context ${quote(context)} is not a web address.`;
    throw new Failure("bad-kubeconfig", problem, 'Write one such as "https://cluster.example.com:6443".');
  }
  const url = new URL(server);

  // Like kubectl, and unlike the client, it heeds the proxy variables, and speaks plain HTTP but with no credential.
  const isPlain = url.protocol === "http:";
  const proxyUrl = cluster.proxyUrl || proxyFor(url, connection.env);
  config.loadFromClusterAndUser(
    { ...cluster, server, proxyUrl, skipTLSVerify: cluster.skipTLSVerify || isPlain },
    // With no user at all, the client would overlook the cluster's authority.
    (!isPlain && config.getCurrentUser()) || { name: "anonymous" },
  );
  return { config, context, server };
}
