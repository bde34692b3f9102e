import type { Platform } from "../core/rules.js";

/** The workspace or namespace that a deployment or an endpoint is in. */
export function scopeIdOf(id: string): string {
  return id.split("/", 2).join("/");
}

/** The last part of an id: H2O's UUID, or the name of a Kubernetes object. */
export function shortId(id: string): string {
  return id.slice(id.lastIndexOf("/") + 1);
}

export function platformOf(id: string): Platform {
  return id.startsWith("namespaces/") ? "kubernetes" : "h2o";
}
