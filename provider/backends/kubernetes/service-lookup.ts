import { Fault } from "../../core/diagnostic.js";
import { nearest, quote } from "../../core/text.js";
import type { Services } from "../../model/config.js";
import type { KubeDeployment, Service } from "./objects.js";

export interface ServicePort {
  readonly name: string;
  readonly port: number;
}

function selects({ spec: { selector = {}, type } }: Service, { spec }: KubeDeployment): boolean {
  const wanted = Object.entries(selector);
  const labels = spec.template.metadata?.labels ?? {};
  return type !== "ExternalName" && wanted.length > 0 && wanted.every(([key, value]) => labels[key] === value);
}

const example = (deployment: string, name: string, port?: number): string =>
  `services: { ${quote(deployment)}: { name: ${quote(name)}${port === undefined ? "" : `, port: ${port}`} } }`;

function namedService(name: string, all: readonly Service[]): Service | Fault {
  const found = all.find(({ metadata }) => metadata.name === name);
  if (found) return found;
  const names = all.map(({ metadata }) => metadata.name);
  const likely = nearest(name, names);
  const fix = likely ? `Write ${quote(likely)}, or create it.` : "Create it, or correct the name in `services`.";
  return new Fault("no-service", `The namespace has no Service ${quote(name)}.`, fix);
}

function onlyService(deployment: KubeDeployment, all: readonly Service[]): Service | Fault {
  const { name } = deployment.metadata;
  const [first, ...others] = all.filter((service) => selects(service, deployment));
  if (!first) {
    const fix = `Create one, or name one: ${example(name, "NAME")}.`;
    return new Fault("no-service", `No Service selects the pods of Deployment ${quote(name)}.`, fix);
  }
  if (others.length === 0) return first;
  const names = [first, ...others].map(({ metadata }) => quote(metadata.name)).join(", ");
  const problem = `Several Services select the pods of Deployment ${quote(name)}: ${names}.`;
  return new Fault("ambiguous-service", problem, `Name one: ${example(name, first.metadata.name)}.`);
}

/** The Service and port that serve a Deployment: those that the user gave, or else the only ones there are. */
export function serviceFor(
  deployment: KubeDeployment,
  inNamespace: readonly Service[],
  given: Services = {},
): ServicePort | Fault {
  const workload = deployment.metadata.name;
  const choice = Object.hasOwn(given, workload) ? given[workload] : undefined;
  const service = choice ? namedService(choice.name, inNamespace) : onlyService(deployment, inNamespace);
  if (service instanceof Fault) return service;

  const { name } = service.metadata;
  const ports = (service.spec.ports ?? []).filter(({ protocol = "TCP" }) => protocol === "TCP").map(({ port }) => port);
  const [port, ...others] = ports.filter((each) => each === (choice?.port ?? each));
  if (port === undefined) {
    const problem = `Service ${quote(name)} has no TCP port${choice?.port === undefined ? "" : ` ${choice.port}`}.`;
    return new Fault("no-service", problem, ports.length ? `Write one of: ${ports.join(", ")}.` : "Give it one.");
  }
  if (others.length === 0) return { name, port };
  const problem = `Service ${quote(name)} has several ports: ${ports.join(", ")}.`;
  return new Fault("ambiguous-service", problem, `Name one: ${example(workload, name, port)}.`);
}
