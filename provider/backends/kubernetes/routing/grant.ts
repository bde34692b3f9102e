import { Fault } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { Freshness, Interceptor } from "../../backend.js";
import type { Api } from "../api.js";
import type { KubeObject } from "../objects.js";
import { GATEWAY_API, groupOf, type Resource } from "../resources.js";
import { HTTP_ROUTES } from "./http-route.js";

interface ReferenceGrant extends KubeObject {
  readonly spec: {
    readonly from: readonly { readonly group: string; readonly kind: string; readonly namespace: string }[];
    readonly to: readonly { readonly group: string; readonly kind: string; readonly name?: string }[];
  };
}

const REFERENCE_GRANTS: Resource<ReferenceGrant> = {
  apiVersion: "gateway.networking.k8s.io/v1beta1",
  kind: "ReferenceGrant",
  plural: "referencegrants",
  extension: GATEWAY_API,
};

/** Why this namespace's routes may not send to the interceptor, if they may not. A gateway would answer 500. */
export async function grantFault(
  api: Api,
  namespace: string,
  { backendRef }: Interceptor,
  options?: Freshness,
): Promise<Fault | undefined> {
  if (backendRef.namespace === namespace) return undefined;
  const from = { group: groupOf(HTTP_ROUTES), kind: HTTP_ROUTES.kind, namespace };
  const to = { group: "", kind: "Service", name: backendRef.name };
  const allows = ({ spec }: ReferenceGrant) =>
    spec.from.some((each) => each.group === from.group && each.kind === from.kind && each.namespace === namespace) &&
    spec.to.some(({ group, kind, name = to.name }) => group === to.group && kind === to.kind && name === to.name);
  if ((await api.list(REFERENCE_GRANTS, backendRef.namespace, options)).some(allows)) return undefined;
  return new Fault(
    "no-reference-grant",
    `An on-demand target is reached through the interceptor, and no ReferenceGrant lets the routes of namespace ${quote(namespace)} send to it.`,
    `Create one in namespace ${quote(backendRef.namespace)} with the spec ${JSON.stringify({ from: [from], to: [to] })}.`,
  );
}
