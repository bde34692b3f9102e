// Reads a kubeconfig as kubectl does. The official client does most of the work, and this file corrects the cases in
// which it differs from kubectl.

import { existsSync, readFileSync } from "node:fs";
import type { Agent } from "node:http";
import type { RequestOptions } from "node:https";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parse } from "yaml";
import { Failure, hasCode } from "../../core/diagnostic.js";
import { formatDuration } from "../../core/duration.js";
import { quote } from "../../core/text.js";
import { proxyFor, timeoutSeconds } from "../http.js";
import { badSetting, type Connection, serverUrl, setting, whereToSet } from "../settings.js";
import { KubeConfig } from "./client-node.js";

/** Tells a kubeconfig's text from a path: the text has several lines, or at least the key `clusters`. */
const IS_TEXT = /\n|clusters"?\s*:/;

/** The parts of a kubeconfig that the client drops. */
interface Written {
  readonly users?: readonly { readonly name?: string; readonly user?: { readonly tokenFile?: string } }[];
  readonly clusters?: readonly {
    readonly name?: string;
    readonly cluster?: { readonly extensions?: readonly { readonly name?: string; readonly extension?: unknown }[] };
  }[];
}

/** The extension of a cluster that holds its settings for a credential plugin. */
const PLUGIN_EXTENSION = "client.authentication.k8s.io/exec";

type Cluster = KubeConfig["clusters"][number] & { readonly pluginConfig?: unknown };
type User = KubeConfig["users"][number];

function fromText(text: string, folder: string): KubeConfig {
  const config = new KubeConfig();
  // kubectl accepts an empty file, and the client does not.
  if (text.trim() === "") return config;
  config.loadFromString(text, { onInvalidEntry: "filter" });
  config.makePathsAbsolute(folder);
  for (const { exec } of config.users) {
    // The client would look for a plugin's relative path in the working directory.
    if (exec?.command?.includes("/")) exec.command = resolve(folder, exec.command);
  }
  // The client ignores `tokenFile`, which holds a token that rotates.
  const written: Written = parse(text, { logLevel: "silent" });
  config.users = config.users.map((user) => {
    const file = written.users?.find(({ name }) => name === user.name)?.user?.tokenFile;
    if (!file) return user;
    return {
      ...user,
      token: undefined,
      authProvider: { name: "tokenFile", config: { tokenFile: resolve(folder, file) } },
    };
  });
  config.clusters = config.clusters.map((cluster): Cluster => {
    const extensions = written.clusters?.find(({ name }) => name === cluster.name)?.cluster?.extensions;
    return { ...cluster, pluginConfig: extensions?.find(({ name }) => name === PLUGIN_EXTENSION)?.extension };
  });
  return config;
}

/** Merges as kubectl does: the first definition of a name wins. */
function merged(configs: readonly KubeConfig[]): KubeConfig {
  const config = new KubeConfig();
  config.loadFromOptions({
    clusters: configs.flatMap(({ clusters }) => clusters),
    users: configs.flatMap(({ users }) => users),
    contexts: configs.flatMap(({ contexts }) => contexts),
    currentContext: configs.find(({ currentContext }) => currentContext)?.currentContext,
  });
  return config;
}

/** A pod may run as a user that its image does not know. Container runtimes take the root folder as that user's home. */
function homeOfUser(): string {
  try {
    return homedir();
  } catch {
    return "/";
  }
}

function readKubeconfig(connection: Connection): KubeConfig {
  const { env } = connection;
  const given = setting(connection, "kubeconfig");
  const read = (what: string, text: () => string, folder: string): KubeConfig => {
    try {
      return fromText(text(), folder);
    } catch (error) {
      // The parser's message would quote the text, including its credentials.
      const { mark, syscall, code } = error as NodeJS.ErrnoException & { mark?: { line: number } };
      const cause = syscall ? `cannot be read (${code})` : `is not valid${mark ? ` near line ${mark.line + 1}` : ""}`;
      throw new Failure(
        "bad-kubeconfig",
        `${what} ${cause}.`,
        "Correct the kubeconfig until `kubectl config view` accepts it.",
      );
    }
  };
  if (given && IS_TEXT.test(given)) {
    // Use the untrimmed text: trimming would change the indentation of the first line only.
    const text = connection.given.kubeconfig?.trim() ? connection.given.kubeconfig : given;
    return read("The kubeconfig's text", () => text, ".");
  }

  const home = env.HOME || homeOfUser();
  const paths = given?.split(delimiter).map((path) => path.replace(/^~(?=[/\\])/, () => home));
  const files = (paths ?? [join(home, ".kube", "config")]).filter((path) => existsSync(path));
  if (files.length > 0) {
    const each = (file: string) =>
      read(`The kubeconfig ${quote(file)}`, () => readFileSync(file, "utf8"), dirname(file));
    return merged(files.map(each));
  }
  const fix = `Set ${whereToSet(connection, "kubeconfig")} to a kubeconfig's path or text.`;
  // Do not show the value: it may be a kubeconfig in another encoding, such as base64.
  if (given) throw new Failure("bad-kubeconfig", "The kubeconfig setting is not the path of an existing file.", fix);
  if (!env.KUBERNETES_SERVICE_HOST) throw new Failure("not-configured", "No kubeconfig was found.", fix);
  const inCluster = new KubeConfig();
  inCluster.loadFromCluster();
  return inCluster;
}

/**
 * A context of the user's kubeconfig whose cluster has this server URL. Prefers the current context, and then the first.
 * Sends no request and runs no credential plugin.
 */
export async function contextOfServer(connection: Connection, server: string): Promise<string | undefined> {
  let config: KubeConfig;
  try {
    config = readKubeconfig(connection);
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

/** Gives a credential plugin the variable KUBERNETES_EXEC_INFO, as kubectl does and the client does not. */
function withExecInfo(user: User, cluster: Cluster): User {
  if (!user.exec) return user;
  const { apiVersion, env, provideClusterInfo } = user.exec;
  const details = () => ({
    server: cluster.server,
    "tls-server-name": cluster.tlsServerName,
    "insecure-skip-tls-verify": cluster.skipTLSVerify || undefined,
    "certificate-authority-data": cluster.caFile ? readAuthority(cluster.caFile) : cluster.caData,
    "proxy-url": cluster.proxyUrl,
    config: cluster.pluginConfig ?? null,
  });
  const spec = { cluster: provideClusterInfo ? details() : undefined, interactive: false };
  const info = { name: "KUBERNETES_EXEC_INFO", value: JSON.stringify({ kind: "ExecCredential", apiVersion, spec }) };
  return { ...user, exec: { ...user.exec, env: [...(env ?? []), info] } };
}

/** The client reports a missing file itself, when it connects. */
function readAuthority(file: string): string | undefined {
  return existsSync(file) ? readFileSync(file, "base64") : undefined;
}

export interface SelectedContext {
  /** Holds only the chosen cluster and user. */
  readonly config: KubeConfig;
  readonly context: string;
  readonly server: string;
}

/** Reads the kubeconfig and selects the context. Unlike the client, it never falls back to localhost. */
export async function loadKubeconfig(connection: Connection): Promise<SelectedContext> {
  const config = readKubeconfig(connection);
  const chosen = setting(connection, "context");
  const names = config.contexts.map(({ name }) => quote(name)).join(", ");
  if (chosen && !config.getContextObject(chosen)) {
    throw badSetting(connection, "context", `one of the kubeconfig's contexts (${names || "it has none"})`);
  }
  if (chosen) config.setCurrentContext(chosen);
  else if (connection.needsContext && config.contexts.length > 1) {
    const problem =
      "The kubeconfig has several contexts, and the plugin cannot read the config key kubernetes:context.";
    throw new Failure("bad-setting", problem, `Set ${whereToSet(connection, "context")} to one of ${names}.`);
  }

  const [context, cluster] = [config.currentContext, config.getCurrentCluster()];
  if (!cluster) {
    const fix = names
      ? `Set ${whereToSet(connection, "context")} to one of ${names}.`
      : `Set ${whereToSet(connection, "kubeconfig")} to a kubeconfig that has a context.`;
    throw new Failure("not-configured", "The kubeconfig has no current context that names a cluster.", fix);
  }
  const server = serverUrl(cluster.server);
  if (!server) {
    const problem = `The server of context ${quote(context)} is not an HTTP or HTTPS URL.`;
    throw new Failure("bad-kubeconfig", problem, 'Write a URL such as "https://cluster.example.com:6443".');
  }
  const url = new URL(server);

  // Like kubectl, use the proxy variables, and allow plain HTTP but send no credentials over it.
  const isPlain = url.protocol === "http:";
  const proxyUrl = cluster.proxyUrl || proxyFor(url, connection.env);
  config.loadFromClusterAndUser(
    { ...cluster, server, proxyUrl, skipTLSVerify: cluster.skipTLSVerify || isPlain },
    // With no user, the client would ignore the cluster's certificate authority.
    withExecInfo((!isPlain && config.getCurrentUser()) || { name: "anonymous" }, cluster),
  );
  return { config, context, server };
}

/** The agent holds the certificates and the proxy, and the headers hold the token. */
export interface Credentials {
  readonly agent: Agent;
  readonly headers: Record<string, string>;
}

/** Runs the context's credential plugin, if it has one. */
export async function credentialsFor(
  { config, context }: SelectedContext,
  connection: Connection,
): Promise<Credentials> {
  const subject = `The kubeconfig's context ${quote(context)}`;
  const seconds = timeoutSeconds(connection);
  // This closes the connection to a proxy that never answers.
  const options: RequestOptions = { timeout: seconds * 1000 };
  const applied = config.applyToHTTPSOptions(options).catch((error: Error) => {
    // A parser's message would quote what the plugin printed, which may be a token.
    const cause =
      error instanceof SyntaxError ? "its credential plugin did not print JSON" : quote(error.message.trim());
    const fix = "Sign in again, or correct the kubeconfig until `kubectl version` works.";
    throw new Failure("bad-kubeconfig", `${subject} cannot be used: ${cause}.`, fix);
  });
  // Nobody sees a plugin's prompt, so a plugin that asks for input would wait for ever.
  if ((await Promise.race([applied, sleep(seconds * 1000, "late", { ref: false })])) === "late") {
    const fix = `Run \`kubectl version\` to sign in, and try again. If the credential plugin is only slow, raise ${whereToSet(connection, "requestTimeout")}.`;
    throw new Failure("timed-out", `${subject} gave no credentials within ${formatDuration(seconds)}.`, fix);
  }
  const given = { ...options.headers, ...(options.auth && { Authorization: `Basic ${btoa(options.auth)}` }) };
  const headers = Object.fromEntries(Object.entries(given).map(([name, value]) => [name, String(value).trim()]));
  return { agent: Object.assign(options.agent as Agent, { keepAlive: true }), headers };
}
