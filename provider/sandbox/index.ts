import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, type Server } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { resolve } from "node:path";
import { Failure } from "../core/diagnostic.js";
import { printable } from "../core/text.js";
import { SANDBOX_TOKEN } from "../platforms/h2o/sandbox.js";
import { type Controls, controls } from "./control.js";
import { Faults } from "./faults.js";
import { Fleet } from "./fleet.js";
import { demoFleet, type FleetSpec, fleetSpec, instant, readFleetFile, withoutUndefined } from "./fleet-file.js";
import { RequestLog, strictObject, validate } from "./http.js";
import { listener } from "./server.js";
import { defaultSettings, type Settings, settingsChange } from "./settings.js";
import { Tokens } from "./sign-in.js";

export interface SandboxOptions {
  /** Default: any free port. */
  readonly port?: number;
  /** A fleet, or the path of a fleet file in YAML or JSON. Default: the demo fleet. */
  readonly fleet?: FleetSpec | string;
  /** These override the settings in the fleet. */
  readonly settings?: Partial<Settings>;
  /** Stops the clock at this time, such as `2027-01-04T09:00Z`. Default: the clock follows real time. */
  readonly now?: string;
  /** Serves HTTPS from these PEM files. The certificate must be for 127.0.0.1. `caFile` is only copied to `env`. */
  readonly tls?: { readonly certFile: string; readonly keyFile: string; readonly caFile?: string };
}

export interface Sandbox extends Controls {
  readonly url: string;
  /** The variables that point mlsched, or H2O's own client, at this sandbox. */
  readonly env: {
    readonly H2O_CLOUD_ENVIRONMENT: string;
    readonly H2O_CLOUD_CLIENT_PLATFORM_TOKEN: string;
    readonly MLOPS_AUTH_CA_FILE_OVERRIDE?: string;
  };
  close(): Promise<void>;
}

const loopback = "127.0.0.1";

/** Starts a simulator of H2O MLOps on the loopback interface. */
export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const { port = 0, tls } = options;
  const fleet = await loadFleet(options);
  const state = { fleet, tokens: new Tokens(fleet.settings), faults: new Faults(), log: new RequestLog() };
  const commands = controls(state);

  const server = tls ? await tlsServer(tls) : createServer();
  // Let the client close idle connections. Closing one here could race with the client's next request.
  server.keepAliveTimeout = 0;
  await once(server.listen(port, loopback), "listening");
  const url = `${tls ? "https" : "http"}://${loopback}:${(server.address() as AddressInfo).port}`;
  server.on("request", listener(url, state, commands));
  // A held request must be answered on time even if no other request comes.
  const ticker = setInterval(() => fleet.runtime.clock.catchUp(), 100).unref();

  return {
    ...commands,
    url,
    env: {
      H2O_CLOUD_ENVIRONMENT: url,
      H2O_CLOUD_CLIENT_PLATFORM_TOKEN: SANDBOX_TOKEN,
      ...(tls?.caFile && { MLOPS_AUTH_CA_FILE_OVERRIDE: resolve(tls.caFile) }),
    },
    async close() {
      clearInterval(ticker);
      const closed = new Promise((done) => server.close(done));
      server.closeAllConnections();
      await closed;
    },
  };
}

/** The error's message, with one problem on each line. A YAML error loses the excerpt that follows its first line. */
function problemLines(error: unknown): string {
  const [problems = ""] = (error as Error).message.split(":\n\n");
  return problems
    .split("\n")
    .map((line) => printable(line).replace(/\.?$/, "."))
    .join("\n");
}

async function tlsServer({ certFile, keyFile }: NonNullable<SandboxOptions["tls"]>): Promise<Server> {
  try {
    return createTlsServer({ cert: await readFile(certFile), key: await readFile(keyFile) });
  } catch (error) {
    const problem = `Cannot serve HTTPS with ${printable(certFile)} and ${printable(keyFile)}:\n${problemLines(error)}`;
    throw new Failure("bad-certificate", problem, "Give a certificate and its private key, both as PEM files.");
  }
}

/** Validates the options that the user gives with --set and --now. */
function parseOptions({ settings = {}, now }: SandboxOptions): { settings: Partial<Settings>; now?: number } {
  try {
    return validate(strictObject({ settings: settingsChange, now: instant.optional() }), { settings, now });
  } catch (error) {
    const problem = `Cannot start the sandbox:\n${problemLines(error)}`;
    throw new Failure("bad-sandbox-option", problem, "See docs/sandbox.md for the flags and settings.");
  }
}

/** The first deployments stand for a server that has long been in use, so that a report on any month has them. */
const LONG_AGO = Date.UTC(2020, 0);

async function loadFleet(options: SandboxOptions): Promise<Fleet> {
  const { fleet: source = demoFleet } = options;
  const { settings, now } = parseOptions(options);
  try {
    const spec = validate(fleetSpec, typeof source === "string" ? await readFleetFile(source) : source);
    const allSettings = { ...defaultSettings, ...withoutUndefined(spec.settings), ...withoutUndefined(settings) };
    const fleet = new Fleet(allSettings, spec.presets);
    if (now !== undefined) fleet.setClock(now);
    for (const workspace of spec.workspaces) fleet.addWorkspace(workspace, Math.min(LONG_AGO, fleet.now));
    return fleet;
  } catch (error) {
    const where = typeof source === "string" ? ` in ${printable(source)}` : "";
    const problem = `Cannot load the fleet${where}:\n${problemLines(error)}`;
    throw new Failure("bad-fleet", problem, "See docs/sandbox.md for the format of a fleet file.");
  }
}
