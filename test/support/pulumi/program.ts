/** A resource for `stack.declare`. `type` is the name of a class that mlsched exports. */
export interface Declaration {
  type: string;
  name: string;
  args: unknown;
  opts?: unknown;
}

class Expression {
  constructor(readonly source: string) {}
}

/** JavaScript to stand anywhere in `args` or `opts`. Earlier declarations are in `resources`, by name. */
export const js = (source: string) => new Expression(source);

export const secret = (value: unknown) => js(`pulumi.secret(${toSource(value)})`);

/** Unknown in a preview and `value` in an update, like the output of a resource that is yet to be created. */
export const unknown = (value: unknown) =>
  js(`pulumi.output(pulumi.runtime.isDryRun() ? pulumi.unknown : ${toSource(value)})`);

export function programSource(body: string, sdk = "mlsched") {
  return `const pulumi = require("@pulumi/pulumi");\nconst mlsched = require("${sdk}");\n${body}\n`;
}

export function declarationSource(declarations: readonly Declaration[]) {
  const statements = declarations.map(({ type, name, args, opts }) => {
    const parameters = [name, args, opts].map(toSource).join(", ");
    return `resources[${toSource(name)}] = new mlsched.${type}(${parameters});`;
  });
  return ["const resources = {};", ...statements].join("\n");
}

function toSource(value: unknown): string {
  if (value instanceof Expression) return value.source;
  if (typeof value === "string") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(toSource).join(", ")}]`;
  if (value instanceof Date) return `new Date(${value.getTime()})`;
  if (typeof value !== "object" || value === null) return String(value);
  const fields = Object.entries(value).map(([key, field]) => `[${toSource(key)}]: ${toSource(field)}`);
  return `{ ${fields.join(", ")} }`;
}
