import { readFileSync } from "node:fs";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { controllerManifest } from "../provider/backends/kubernetes/controller/manifest.js";
import { controllerScript, gzippedWatcherScript } from "../provider/backends/kubernetes/controller/script.js";
import { type WatcherSettings, watcherManifest } from "../provider/backends/kubernetes/install/watcher.js";
import { alertRules } from "../provider/reports/watch/alerts.js";

export interface EndpointControllerArgs {
  /** The namespace of the endpoints. The controller runs there, and has no rights anywhere else. */
  readonly namespace: pulumi.Input<string>;
  /**
   * An image with Node.js 20.19 or later on its PATH. Windows follow the time zone rules of that Node.js.
   *
   * @default "node:24-alpine"
   */
  readonly image?: pulumi.Input<string>;
  /** The names of Secrets with which to pull the image. */
  readonly imagePullSecrets?: pulumi.Input<pulumi.Input<string>[]>;
  /** Leaves the pod's user id to OpenShift, as its restricted policy demands. Other clusters need the id. */
  readonly openShift?: pulumi.Input<boolean>;
  /** Lets the pods run on nodes with these taints. */
  readonly tolerations?: pulumi.Input<pulumi.Input<k8s.types.input.core.v1.Toleration>[]>;
  /** A PriorityClass that keeps model servers from preempting the pods. */
  readonly priorityClassName?: pulumi.Input<string>;
}

/**
 * Runs the controller that moves the traffic of a namespace's endpoints when a window of an `EndpointSchedule` opens or closes.
 * One serves all the schedules of its namespace.
 *
 * ```ts
 * import { EndpointController } from "mlsched/kubernetes";
 *
 * const controller = new EndpointController("fraud", { namespace: "fraud" });
 * ```
 *
 * Give each `EndpointSchedule` the option `dependsOn: controller`. The objects are made with `@pulumi/kubernetes`, so
 * the options `provider` and `transforms` apply to them as usual.
 */
export class EndpointController extends pulumi.ComponentResource {
  readonly deployment: k8s.apps.v1.Deployment;

  constructor(name: string, args: EndpointControllerArgs, opts?: pulumi.ComponentResourceOptions) {
    super("mlsched:kubernetes:EndpointController", name, args, opts);
    const script = controllerScript();
    // Only the Deployment's spec depends on the other arguments, which in a preview may be unknown.
    const whole = pulumi.output(args).apply((options) => controllerManifest(script, options));
    const { serviceAccount, role, roleBinding, configMap, disruptionBudget, deployment } = pulumi
      .output(args.namespace)
      .apply((namespace) => controllerManifest(script, { namespace }));

    const child = { parent: this };
    const { roleRef, subjects } = roleBinding;
    const account = new k8s.core.v1.ServiceAccount(name, { metadata: serviceAccount.metadata }, child);
    const rights = new k8s.rbac.v1.Role(name, { metadata: role.metadata, rules: role.rules }, child);
    const binding = new k8s.rbac.v1.RoleBinding(
      name,
      { metadata: roleBinding.metadata, roleRef, subjects },
      { ...child, dependsOn: [account, rights] },
    );
    const { metadata, immutable, data } = configMap;
    const code = new k8s.core.v1.ConfigMap(name, { metadata, immutable, data }, child);
    new k8s.policy.v1.PodDisruptionBudget(
      name,
      { metadata: disruptionBudget.metadata, spec: disruptionBudget.spec },
      child,
    );
    this.deployment = new k8s.apps.v1.Deployment(
      name,
      { metadata: deployment.metadata, spec: whole.deployment.spec },
      { ...child, dependsOn: [binding, code] },
    );
    this.registerOutputs();
  }
}

/** These are plain values, because they decide which objects exist. The pod's settings are those of `EndpointController`. */
export interface WatcherArgs extends WatcherSettings {
  /** The path of a policy file. */
  readonly policyFile?: string;
  /** Adds a PodMonitor, and the alert rules as a PrometheusRule. */
  readonly prometheusOperator?: boolean;
  /** Where your copy of the on-call page is, for the link in each alert. */
  readonly runbookUrl?: string;
}

type ObjectClass = new (name: string, args: never, opts: pulumi.CustomResourceOptions) => pulumi.Resource;

/**
 * Runs `mlsched watch` in a cluster. It serves Prometheus metrics on port 9464 of the Service `mlsched-watch`.
 *
 * ```ts
 * import { Watcher } from "mlsched/kubernetes";
 *
 * new Watcher("ml", { namespaces: ["ml"], prometheusOperator: true });
 * ```
 */
export class Watcher extends pulumi.ComponentResource {
  constructor(name: string, args: WatcherArgs, opts?: pulumi.ComponentResourceOptions) {
    super("mlsched:kubernetes:Watcher", name, args, opts);
    const { policyFile, prometheusOperator, runbookUrl } = args;
    const objects = watcherManifest(gzippedWatcherScript(), {
      ...args,
      policy: policyFile === undefined ? undefined : readFileSync(policyFile),
      operatorRules: prometheusOperator ? alertRules(runbookUrl) : undefined,
    });
    const { ServiceAccount, ConfigMap, Service } = k8s.core.v1;
    const { Role, RoleBinding } = k8s.rbac.v1;
    const { Deployment } = k8s.apps.v1;
    const classes: Record<string, ObjectClass> = { ServiceAccount, ConfigMap, Service, Role, RoleBinding, Deployment };
    const earlier: pulumi.Resource[] = [];
    for (const object of objects) {
      const Kind: ObjectClass = classes[object.kind] ?? k8s.apiextensions.CustomResource;
      const id = `${name}/${object.metadata.namespace}/${object.metadata.name}`;
      earlier.push(new Kind(id, object as never, { parent: this, dependsOn: [...earlier] }));
    }
    this.registerOutputs();
  }
}
