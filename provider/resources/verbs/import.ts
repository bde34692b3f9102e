import { Failure } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import type { Kind } from "../../model/config.js";
import { nothingToImport } from "../conflicts.js";
import { DEFINITIONS } from "../definitions.js";
import type { AnyInputs } from "../inputs.js";
import type { Result, Run } from "../run.js";
import { lookUp } from "./look-up.js";

const COLLECTIONS = {
  deployment: { workspace: "deployments", namespace: "deployments" },
  endpoint: { workspace: "endpoints", namespace: "httproutes" },
} as const;

/** A name may stand for either half of an id, as it may in the inputs. */
function placeIn(kind: Kind, id: string): object {
  const { parentKey } = DEFINITIONS[kind];
  const forms = Object.entries(COLLECTIONS[parentKey]);
  for (const [scopeKey, collection] of forms) {
    const [, scope, parent] = new RegExp(`^/?${scopeKey}s/(.+?)/${collection}/(.+)$`, "s").exec(id.trim()) ?? [];
    if (parent !== undefined) return { [scopeKey]: scope, [parentKey]: parent };
  }
  const examples = forms.map(([scopeKey, collection]) => `${scopeKey}s/${scopeKey.toUpperCase()}/${collection}/NAME`);
  throw new Failure("bad-id", `${quote(id)} names no ${parentKey}.`, `Write ${examples.join(" or ")}.`);
}

/** The id whose import gives these inputs' own spelling of the place. */
export function importIdOf(kind: Kind, inputs: AnyInputs): string {
  const { parentKey } = DEFINITIONS[kind];
  const scopeKey = inputs.workspace === undefined ? "namespace" : "workspace";
  return `${scopeKey}s/${inputs[scopeKey]}/${COLLECTIONS[parentKey][scopeKey]}/${inputs[parentKey]}`;
}

/** The resource whose inputs ask for just what the parent of this id has. */
export async function importById(run: Run, kind: Kind, id: string): Promise<Result> {
  const found = await lookUp(run, kind, placeIn(kind, id), { tidy: true });
  if (!found.exists) throw nothingToImport(kind, found.state.parent);
  return found;
}
