import type { Declaration } from "../../support/pulumi/program.js";

const snake = (name: string) => name.replace(/\B[A-Z]/g, "_$&").toLowerCase();

const LISTS = ["triggers", "windows", "exceptions"];
const BLOCKS = ["autoscaling", "authenticationRef", ...LISTS];

/** How a resource gives its windows, exceptions and triggers. */
export type Form = "blocks" | "lists";

/** The keys of a trigger's metadata are the user's own. */
function inSnakeCase(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(inSnakeCase);
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value);
  return Object.fromEntries(entries.map(([key, item]) => [snake(key), key === "metadata" ? item : inSnakeCase(item)]));
}

function body(args: object, form: Form): string {
  const blocks = BLOCKS.filter((key) => form === "blocks" || !LISTS.includes(key));
  const settings = Object.entries(args).filter(([key, value]) => value !== undefined && !blocks.includes(key));
  return [
    ...settings.map(
      ([key, value]) => `${snake(key)} = ${JSON.stringify(LISTS.includes(key) ? inSnakeCase(value) : value)}`,
    ),
    ...blocks.flatMap((key) =>
      [args[key] ?? []].flat().map((item) => `${snake(key).replace(/s$/, "")} {\n${body(item, form)}\n}`),
    ),
  ].join("\n");
}

export const addressOf = ({ type, name }: Declaration) => `mlsched_${snake(type)}.${name}`;

/** The resources that `stack.declare` would give Pulumi, as a user would write them for Terraform. */
export function hcl(declarations: readonly Declaration[], form: Form = "blocks") {
  return declarations
    .map(({ type, name, args }) => `resource "mlsched_${snake(type)}" "${name}" {\n${body(args as object, form)}\n}\n`)
    .join("\n");
}
