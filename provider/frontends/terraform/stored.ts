import type { Kind } from "../../model/config.js";
import type { Held, Result } from "../../resources/run.js";
import { isRespelt } from "../../resources/spelling.js";
import { currentInputs, parseState } from "../../resources/state.js";
import { type Attribute, blockOf, toValues, type Values } from "./attributes.js";
import { RESOURCES, STATE_ATTRIBUTE } from "./schemas.js";

// Between a resource's attributes in Terraform's state and the lifecycle's values.

export function heldIn(values: Values): Held {
  const { kubeconfig } = values;
  return {
    state: parseState(values[STATE_ATTRIBUTE]),
    kubeconfig: typeof kubeconfig === "string" ? kubeconfig : undefined,
  };
}

export function computedValues(kind: Kind, { state, outputs }: Result): Values {
  const computed = { id: state.parent.id, ...outputs, [STATE_ATTRIBUTE]: JSON.stringify(state) };
  return toValues(RESOURCES[kind].computed, computed);
}

/** The inputs that describe the server after `result`. */
export function inputValues(kind: Kind, { state }: Result, kubeconfig?: string): Values {
  return toValues(RESOURCES[kind].inputs, { ...currentInputs(state), kubeconfig });
}

/** The inputs of `values`, each spelt as in `model` where the two mean the same. */
export function speltAs(attributes: readonly Attribute[], values: Values, model?: Values | null): Values {
  const spelt = attributes.map((attribute) => {
    const [own, other, inner] = [values[attribute.name], model?.[attribute.name], blockOf(attribute)];
    if (inner && Array.isArray(own) && Array.isArray(other)) {
      const blocks = own.map((block, index) =>
        typeof block === "object" ? speltAs(inner, block, other[index]) : block,
      );
      return [attribute.name, blocks];
    }
    return [attribute.name, isRespelt(attribute.key, own, other) ? other : own];
  });
  return Object.fromEntries(spelt);
}
