import type { CustomResourceOptions, Input, Output } from "@pulumi/pulumi";
import type { Interceptor } from "../provider/model/kinds.js";
import { ScheduleResource } from "./resource.js";
import type { CommonArgs, InNamespace, InWorkspace, OfKind, ServicesArgs, Without } from "./types.js";

interface Common extends CommonArgs {
  /** The deployment's id or display name, or the Kubernetes workload's name. */
  readonly deployment: Input<string>;
  /** The deployment sleeps after this long with no request, such as `15m`. Default: the server's. */
  readonly idleTimeout?: Input<string>;
  /** The longest that a request waits for the deployment to wake, such as `90s`. Default: the server's. */
  readonly coldStartTimeout?: Input<string>;
}

type OnH2O = InWorkspace & Without<"replicas" | "services">;

interface OnKubernetes extends InNamespace, OfKind {
  /** The configured count, to which a request wakes it. */
  readonly replicas: Input<number>;
  readonly services?: ServicesArgs;
}

export type OnDemandConfigArgs = Common & (OnH2O | OnKubernetes);

/**
 * Lets a deployment sleep at zero replicas while idle. The next request wakes it, and waits until it is ready.
 * The windows of its `DeploymentSchedule` then only set a minimum count.
 *
 * ```ts
 * new mlsched.OnDemandConfig("batch", { workspace: "fraud", deployment: "explainer", idleTimeout: "15m" });
 * ```
 */
export class OnDemandConfig extends ScheduleResource {
  /** The count to which a request wakes it. */
  declare readonly configuredReplicas: Output<number | undefined>;
  /** Kubernetes only: the backend and the request header that a route of your own needs in order to wake it. */
  declare readonly interceptor: Output<Interceptor | undefined>;

  constructor(name: string, args: OnDemandConfigArgs, opts?: CustomResourceOptions) {
    super("OnDemandConfig", name, args, opts);
  }
}
