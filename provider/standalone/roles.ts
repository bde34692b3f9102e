import { Script } from "node:vm";

/** The standalone program holds one bundle for each role, and V8's compiled code for it. */
export const BUNDLES = {
  cli: "cli/cli.cjs",
  plugin: "plugin/plugin.cjs",
  terraform: "terraform/provider.cjs",
} as const;

export type Role = keyof typeof BUNDLES;

export const compiledCodeOf = (role: Role): string => `${BUNDLES[role]}.v8`;

/** Each engine starts its plugin under a name of its own. */
export function roleOf(name: string): Role {
  if (/^terraform-provider-mlsched/i.test(name)) return "terraform";
  return /^pulumi-resource-mlsched/i.test(name) ? "plugin" : "cli";
}

/**
 * Starts a role's bundle, which the build has made into one function, in ASCII. V8 ignores compiled code that does not
 * suit it, and then compiles the text.
 */
export function start(role: Role, text: Buffer, cachedData?: Buffer): Script {
  const script = new Script(text.toString("latin1"), { filename: BUNDLES[role], cachedData });
  // Only Node's own modules: a library's optional dependency must not come from the user's folder.
  script.runInThisContext()((name: string) => process.getBuiltinModule(name) ?? missing(name), "");
  return script;
}

function missing(name: string): never {
  throw new Error(`The standalone program has no module "${name}".`);
}
