import { Failure } from "../../../core/diagnostic.js";
import { printable, quote } from "../../../core/text.js";
import { header, jsonOf, type Reply, retryAfterSeconds } from "../../requests/reply.js";
import { groupOf, type Resource } from "../resources.js";

/** A request in the words of RBAC. */
export interface Action {
  readonly verb: string;
  /** Such as `scaledobjects.keda.sh`, or a path. */
  readonly resource: string;
  readonly namespace?: string;
  readonly name?: string;
}

interface Status {
  readonly message?: string;
  readonly reason?: string;
  readonly details?: { readonly name?: string; readonly causes?: readonly { readonly reason?: string }[] };
}

const LONGEST_MESSAGE = 600;

/** The API server's own account of a failure. A proxy's page has none. */
export function statusOf(reply: Reply): Status | undefined {
  const body = jsonOf(reply) as (Status & { kind?: string }) | null | undefined;
  return body?.kind === "Status" ? body : undefined;
}

function describe({ verb, resource, namespace, name }: Action): string {
  return [verb, resource, name && quote(name), namespace && `in namespace ${quote(namespace)}`]
    .filter(Boolean)
    .join(" ");
}

export function badReply(action: Action, reply: Reply): Failure {
  const type = printable(header(reply, "content-type") ?? "no content type");
  return new Failure(
    "bad-reply",
    `The reply to the request to ${describe(action)} (status ${reply.status}, ${type}) is not one that Kubernetes gives.`,
    "Check the kubeconfig's server and any proxy in front of it, and try again.",
  );
}

export function forbidden(action: Action, said?: string): Failure {
  const problem = `There is no permission to ${describe(action)}${said ? `: ${said}` : ""}.`;
  return new Failure("forbidden", problem, `Grant the verb "${action.verb}" on ${action.resource} to this user.`);
}

/** What to tell the user about a reply that is not a success. */
function refusal(action: Action, reply: Reply): Failure {
  const status = statusOf(reply);
  const said = printable(status?.message ?? "")
    .slice(0, LONGEST_MESSAGE)
    .replace(/\.$/, "");
  const request = `the request to ${describe(action)}`;
  if (reply.status === 401) {
    const fix = "Sign in again, or put a current token or certificate in the kubeconfig.";
    return new Failure("unauthenticated", `Kubernetes did not accept the credentials of ${request}.`, fix);
  }
  if (reply.status === 429) {
    const wait = retryAfterSeconds(reply);
    const fix = wait ? `Try again in ${wait}s.` : "Try again later.";
    return new Failure("rate-limited", `Kubernetes is limiting requests (429), and turned away ${request}.`, fix);
  }
  if (!status) return badReply(action, reply);
  if (reply.status >= 500) {
    const problem = `Kubernetes failed (${reply.status}) on ${request}: ${said}.`;
    return new Failure("server-error", problem, "Try again when the cluster has recovered.");
  }
  // Admission webhooks and quotas answer 403 too, and no Role would help with those.
  if (reply.status === 403 && / cannot \w+ (resource|path) /.test(said)) return forbidden(action, said);
  return new Failure("refused", `Kubernetes refused ${request}: ${said}.`, "Put that right, and try again.");
}

export function actionOn(
  verb: string,
  resource: Resource,
  namespace: string,
  name?: string,
  subresource?: string,
): Action {
  const qualified = [resource.plural, groupOf(resource)].filter(Boolean).join(".");
  return { verb, resource: [qualified, subresource].filter(Boolean).join("/"), namespace, name };
}

/** The body of a successful reply, which must have the field that its kind of document always has. */
export function bodyOf<Body>(action: Action, reply: Reply, field?: string): Body {
  if (reply.status >= 300) throw refusal(action, reply);
  const body = jsonOf(reply);
  if (typeof body !== "object" || body === null || (field && !(field in body))) throw badReply(action, reply);
  return body as Body;
}
