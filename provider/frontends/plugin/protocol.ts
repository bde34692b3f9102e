import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { credentials, type handleUnaryCall, Server, ServerCredentials, status } from "@grpc/grpc-js";
import { EngineClient } from "@pulumi/pulumi/proto/engine_grpc_pb.js";
import { LogRequest, LogSeverity } from "@pulumi/pulumi/proto/engine_pb.js";
import { type IResourceProviderServer, ResourceProviderService } from "@pulumi/pulumi/proto/provider_grpc_pb.js";
import { type JavaScriptValue, Struct } from "google-protobuf/google/protobuf/struct_pb.js";
import { stoppable } from "../../backends/request-context.js";
import { Failure } from "../../core/diagnostic.js";
import { formatDuration } from "../../core/duration.js";
import type { Warn } from "../pulumi/provider.js";
import type { Values } from "./values.js";

// The engine leaves `customTimeouts` and cancelling to the plugin.

/** After a cancel, a write that was already sent has this long to finish, so that its result reaches the state. */
const GRACE_MS = 2000;
/** Node's timers take at most 24 days. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const RUN_AGAIN = "The server may still apply a write that was already sent, and the next `pulumi up` allows for that.";

export class Deadlines {
  readonly #cancel = new AbortController();
  readonly #running = new Set<AbortController>();

  /** Stops the running steps, and refuses later ones. */
  cancel(): void {
    this.#cancel.abort(new Failure("cancelled", "The run was cancelled.", RUN_AGAIN));
    for (const step of this.#running) step.abort(this.#cancel.signal.reason);
  }

  /** Runs a step that may write. */
  write<Result>(seconds: number, work: () => Promise<Result>): Promise<Result> {
    return this.run(seconds, (signal) => stoppable(signal, work));
  }

  /** `seconds` is the step's timeout, or 0 for none. */
  async run<Result>(seconds: number, work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    this.#cancel.signal.throwIfAborted();
    const step = new AbortController();
    const expire = (): void => {
      const problem = `The step did not finish within its timeout of ${formatDuration(Math.ceil(seconds))}.`;
      step.abort(new Failure("timed-out", problem, `Try again, or raise customTimeouts. ${RUN_AGAIN}`));
    };
    const timer = seconds > 0 ? setTimeout(expire, Math.min(seconds * 1000, LONGEST_TIMER_MS)) : undefined;
    const stopped = once(step.signal, "abort").then(async () => {
      if (this.#cancel.signal.aborted) await sleep(GRACE_MS);
      throw step.signal.reason;
    });
    this.#running.add(step);
    try {
      return await Promise.race([work(step.signal), stopped]);
    } finally {
      clearTimeout(timer);
      this.#running.delete(step);
    }
  }
}

// The gRPC connections with Pulumi's engine.

type Calls = IResourceProviderServer;

/** The engine gets "unimplemented" for a call that is left out, and allows for that. */
export type Handlers = {
  readonly [Name in keyof Calls as string extends Name ? never : Name]?: Calls[Name] extends handleUnaryCall<
    infer Request,
    infer Response
  >
    ? (request: Request) => Promise<Response>
    : never;
};

export const valuesIn = (struct: Struct | undefined): Values => struct?.toJavaScript() ?? {};

/** Going through JSON drops each `undefined`, which a Struct cannot hold. */
export const structOf = (values: Values): Struct =>
  Struct.fromJavaScript(JSON.parse(JSON.stringify(values)) as Record<string, JavaScriptValue>);

/** An error for the user has no stack. Any other error is a bug, and its stack helps to find it. */
function detailsOf(error: Error): string {
  return error instanceof Failure ? error.message : error.stack || error.message;
}

/** Serves on a free local port, and returns the port. */
export function serve(handlers: Handlers): Promise<number> {
  const unary =
    (handler: (request: never) => Promise<unknown>): handleUnaryCall<never, unknown> =>
    ({ request }, respond) =>
      void handler(request).then(
        (response) => respond(null, response),
        (error: Error) => respond({ code: status.UNKNOWN, details: detailsOf(error) }),
      );
  const server = new Server({ "grpc.max_receive_message_length": -1, "grpc.enable_channelz": 0 });
  const calls = Object.entries(handlers).map(([name, handler]) => [name, unary(handler)]);
  server.addService(ResourceProviderService, Object.fromEntries(calls));
  return promisify(server.bindAsync.bind(server))("127.0.0.1:0", ServerCredentials.createInsecure());
}

/** Returns a function that shows messages under the resource with this URN. */
export function messagesTo(engineAddress: string, level: "WARNING" | "ERROR"): Warn {
  // The engine is on this machine, whatever the proxy variables say.
  const engine = new EngineClient(engineAddress, credentials.createInsecure(), { "grpc.enable_http_proxy": 0 });
  const log = promisify<LogRequest, unknown>(engine.log.bind(engine));
  return async (urn = "", messages) => {
    for (const message of messages) {
      await log(new LogRequest().setSeverity(LogSeverity[level]).setUrn(urn).setMessage(message));
    }
  };
}
