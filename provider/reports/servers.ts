import type { Backend } from "../backends/backend.js";
import { Backends } from "../backends/index.js";
import type { Connection } from "../backends/settings.js";
import { Failure } from "../core/diagnostic.js";
import { printable } from "../core/text.js";
import type { PlannedProvider } from "../frontends/plan.js";
import type { PlatformRules } from "../model/platform.js";

// Works out which server each resource of a plan is on, and connects to it.

/** How a resource's code chooses its server. Resources with equal routes are on the same server. */
export interface Route {
  readonly platform: PlatformRules;
  /** Absent when the plan does not say which provider block. */
  readonly provider?: PlannedProvider;
  readonly context?: string;
  readonly kubeconfigId?: string;
  /** The kubeconfig itself, if the engine could be asked for it. */
  readonly kubeconfig?: string;
}

function labelOf({ provider, kubeconfigId, context }: Route): string {
  const kubeconfig = kubeconfigId === undefined ? undefined : `kubeconfig ${kubeconfigId}`.trim();
  return [provider?.alias, kubeconfig, context].filter(Boolean).join(", ");
}

const keyOf = (route: Route): string => JSON.stringify([route.platform.name, !route.provider, labelOf(route)]);

/** Whether this run can follow the route to the same server as the engine did. */
function canFollow({ provider, kubeconfigId, kubeconfig }: Route): boolean {
  return provider !== undefined && !provider.isServerHidden && (kubeconfigId === undefined || kubeconfig !== undefined);
}

/** One H2O server or one cluster. */
export interface Server {
  readonly platform: PlatformRules;
  /** Absent when no state records it and it could not be reached. */
  readonly url?: string;
  /** The URL if that is known, and otherwise how the code chooses the server. Empty for the default choice. */
  readonly label: string;
  /** Throws a `Failure` when it cannot be reached. */
  backend(): Promise<Backend>;
}

/** The servers of one plan. Call `record` for every stored resource before you call `at`. */
export class Servers {
  /** The URLs that the states record for each route. */
  readonly #recorded = new Map<string, Set<string>>();
  readonly #byUrl = new Map<string, Server & { readonly routes: Map<string, Route> }>();
  readonly #byRoute = new Map<string, Promise<Server>>();
  readonly #backends = new Map<string, Backends>();

  /** With no `env`, no server is contacted. */
  constructor(
    private readonly providers: readonly PlannedProvider[],
    private readonly env: NodeJS.ProcessEnv | undefined,
  ) {}

  /** The server that a state records. `route` is known to lead to it. */
  record(route: Route, url: string): Server {
    const key = keyOf(route);
    this.#recorded.set(key, (this.#recorded.get(key) ?? new Set<string>()).add(url));
    const { platform } = route;
    let backend: Promise<Backend> | undefined;
    const server = this.#byUrl.get(`${platform.name} ${url}`) ?? {
      platform,
      url,
      label: url,
      routes: new Map<string, Route>(),
      backend: (): Promise<Backend> => {
        backend ??= this.#reach(url, [...server.routes.values()]);
        return backend;
      },
    };
    this.#byUrl.set(`${platform.name} ${url}`, server);
    if (route.kubeconfig !== undefined || !server.routes.has(key)) server.routes.set(key, route);
    return server;
  }

  /** The server that a route leads to. */
  at(route: Route): Promise<Server> {
    const server = this.#byRoute.get(keyOf(route)) ?? this.#identify(route);
    this.#byRoute.set(keyOf(route), server);
    return server;
  }

  async #identify(route: Route): Promise<Server> {
    const [url, other] = this.#recorded.get(keyOf(route)) ?? [];
    if (url !== undefined && other === undefined) return this.record(route, url);
    try {
      if (!canFollow(route)) {
        const problem = "The plan does not show which server this resource is on.";
        throw new Failure("not-configured", problem, "Apply it once, so that its state records the server.");
      }
      return this.record(route, await (await this.#connect(route)).server());
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      return { platform: route.platform, label: labelOf(route), backend: () => Promise.reject(error) };
    }
  }

  #backendsOf(given: Connection["given"] = {}): Backends {
    if (this.env === undefined) throw new Failure("not-configured", "No server was asked.", "Run without --offline.");
    const key = JSON.stringify(given);
    const backends = this.#backends.get(key) ?? new Backends({ frontEnd: "cli", given, env: this.env });
    this.#backends.set(key, backends);
    return backends;
  }

  /** An aliased provider's own token is sent only to `url`, where its resources were applied. */
  #connect({ platform, provider, kubeconfig, context }: Route, url?: string): Promise<Backend> {
    const { token, ...withoutToken } = provider?.settings ?? {};
    const own = url !== undefined && token !== undefined && { token, environment: url };
    const settings = provider?.alias ? { ...withoutToken, ...own } : provider?.settings;
    return this.#backendsOf(settings).for(platform.name, { kubeconfig, context });
  }

  /** Tries the routes of the server's resources, and then the user's own settings. */
  async #reach(url: string, routes: readonly Route[]): Promise<Backend> {
    const [first] = routes as [Route];
    const platform = first.platform.name;
    const defaults = this.#backendsOf((first.provider ?? this.providers[0])?.settings);
    const attempts = [...routes.map((route) => () => this.#connect(route, url)), () => defaults.find(platform, url)];
    let failure: Failure | undefined;
    for (const attempt of attempts) {
      try {
        const backend = await attempt();
        if (backend === undefined) continue;
        if (await backend.isServer(url)) return backend;
        throw new Failure(
          "wrong-server",
          `The stack is on ${printable(url)}, but this run points at ${printable(await backend.server())}.`,
          `Set ${defaults.whereToSetServer(platform)} to reach the stack's server.`,
        );
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        failure ??= error;
      }
    }
    throw failure;
  }
}
