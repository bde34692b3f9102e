import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { SANDBOX_CLOCK_HEADER } from "../platforms/h2o/sandbox.js";
import { api } from "./api.js";
import type { Controls, SandboxState } from "./control.js";
import { faultReply } from "./faults.js";
import { type Fleet, findOne } from "./fleet.js";
import type { LoggedRequest } from "./http.js";
import { ApiError, type Call, errorReply, json, jsonBody, type Reply, router } from "./http.js";
import { type Deployment, deploymentNamed } from "./model.js";
import { connectionRoutes } from "./sign-in.js";

const maxBodyMegabytes = 4;

/** Logs each request, adds the latency and any injected fault, and then routes the request. */
export function listener(url: string, state: SandboxState, commands: Controls): RequestListener {
  const { fleet, tokens, faults, log } = state;
  const h2o = api(fleet, tokens);
  const publicRoutes = router<Reply | Promise<Reply>>({
    ...connectionRoutes(url, tokens),
    "POST /score/endpoints/*": (_, reference) => score(fleet, "endpoint", decodeURIComponent(reference)),
    "POST /score/deployments/*": (_, reference) => score(fleet, "deployment", decodeURIComponent(reference)),
  });

  function route(call: Call): Reply | Promise<Reply> {
    fleet.runtime.clock.catchUp();
    return publicRoutes(call)?.() ?? h2o(call) ?? errorReply(404, "Not Found");
  }

  function control(call: Call): Reply {
    const name = call.path.slice("/sandbox/".length);
    if (call.method !== "POST" || !Object.hasOwn(commands, name)) {
      throw new ApiError(
        "notFound",
        `send a POST to /sandbox/COMMAND, where COMMAND is one of: ${Object.keys(commands).join(", ")}`,
      );
    }
    const run = commands[name as keyof Controls] as (input: unknown) => unknown;
    return json(run(jsonBody(call)) ?? {});
  }

  function send(request: IncomingMessage, response: ServerResponse, { status, headers, body }: Reply): void {
    const requestId = request.headers["x-request-id"];
    const { now, followsRealTime } = fleet.runtime.clock;
    if (!followsRealTime) response.setHeader(SANDBOX_CLOCK_HEADER, new Date(now).toISOString());
    request.resume();
    response.writeHead(status, { ...headers, ...(requestId && { "x-request-id": requestId }) }).end(body);
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { pathname: path, searchParams: query } = new URL(url + request.url);
    const { method = "GET", headers } = request;
    const call: Call = {
      method,
      path,
      query,
      authorization: headers.authorization,
      body: await bodyOf(request),
      emptyPage: false,
    };
    if (path.startsWith("/sandbox/")) return send(request, response, control(call));

    const entry: LoggedRequest = {
      method,
      path,
      query: Object.fromEntries([...query].filter(([key]) => !/^(access|refresh)_token$/.test(key))),
      userAgent: headers["user-agent"] ?? "",
      ...(method === "PATCH" && { body: call.body }),
      status: null,
    };
    response.once("close", log.begin(entry));
    const fault = faults.take(method, path);
    if (fleet.settings.latencyMs > 0) await sleep(fleet.settings.latencyMs, undefined, { ref: false });

    const answer = async (): Promise<Reply> => route({ ...call, emptyPage: fault?.fault === "empty-page" });
    let reply: Reply;
    if (fault === undefined || fault.fault === "empty-page") reply = await answer().catch(replyForError);
    else {
      if (fault.afterWrite) await answer().catch(replyForError);
      if (fault.fault === "hang") return;
      if (fault.fault === "lost-reply") return void response.destroy();
      reply = faultReply(fault);
    }
    entry.status = reply.status;
    send(request, response, reply);
  }

  return (request, response) =>
    serve(request, response).catch((error) => send(request, response, replyForError(error)));
}

async function bodyOf(request: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > maxBodyMegabytes * 1024 * 1024) {
      throw new ApiError("invalidArgument", `the body is over the limit of ${maxBodyMegabytes} MB`);
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

function replyForError(error: unknown): Reply {
  if (error instanceof ApiError) return errorReply(error.status, error.message, error.code);
  return errorReply(error instanceof URIError ? 400 : 500, `sandbox: ${String(error)}`);
}

/** Scores through an endpoint, or directly on a deployment. The reply names the deployment that answered. */
async function score(fleet: Fleet, kind: "endpoint" | "deployment", reference: string): Promise<Reply> {
  const deployment = kind === "endpoint" ? targetOf(fleet, reference) : findOne(fleet.deployments, kind, reference);
  const heldMs = await fleet.runtime.score(deployment);
  return json({ deployment: deployment.displayName, id: deployment.id, heldSeconds: heldMs / 1000 });
}

function targetOf(fleet: Fleet, reference: string): Deployment {
  const { workspace, effectiveTarget, displayName } = findOne(fleet.endpoints, "endpoint", reference);
  if (effectiveTarget === "") throw new ApiError("notFound", `${displayName} is detached`);
  const deployment = deploymentNamed(workspace, effectiveTarget);
  if (!deployment) throw new ApiError("unavailable", `the target of ${displayName} was deleted`);
  return deployment;
}
