import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { capitalized } from "../../core/text.js";
import { TOKEN_PREFIX } from "./names.js";

export interface TypeSpec {
  readonly type?: string;
  readonly $ref?: string;
  readonly items?: TypeSpec;
  readonly additionalProperties?: TypeSpec;
  readonly oneOf?: readonly TypeSpec[];
  readonly description?: string;
  readonly secret?: boolean;
}

export interface ObjectSpec {
  readonly type: "object";
  readonly properties: Readonly<Record<string, TypeSpec>>;
  readonly required: readonly string[];
}

export const TYPE_REFERENCE = `#/types/${TOKEN_PREFIX}`;

const singular = (name: string): string => name.replace(/s$/, "");

/** Turns zod schemas into Pulumi's types. A nested object is named by its path, as in `DeploymentScheduleWindow`. */
export class Types {
  readonly byName = new Map<string, ObjectSpec>();
  /** A function uses the resources' types where they fit, so that its result can be a resource's input. */
  reusesTypes = false;

  objectOf(shape: z.ZodRawShape, name: string): ObjectSpec {
    const entries = Object.entries(shape);
    const properties = entries.map(([key, schema]) => [
      key,
      {
        ...this.typeOf(schema, name + capitalized(key)),
        description: z.globalRegistry.get(schema)?.description,
        secret: key === "kubeconfig" || undefined,
      },
    ]);
    const required = entries.filter(([, schema]) => !(schema instanceof z.ZodOptional)).map(([key]) => key);
    return { type: "object", properties: Object.fromEntries(properties), required };
  }

  private typeOf(schema: z.core.$ZodType, name: string): TypeSpec {
    if (schema instanceof z.ZodOptional) return this.typeOf(schema.unwrap(), name);
    if (schema instanceof z.ZodArray) return { type: "array", items: this.typeOf(schema.element, singular(name)) };
    if (schema instanceof z.ZodRecord) {
      return { type: "object", additionalProperties: this.typeOf(schema.valueType, singular(name)) };
    }
    if (schema instanceof z.ZodUnion) return this.unionOf(schema.options.map((option) => this.typeOf(option, name)));
    if (schema instanceof z.ZodObject) return { $ref: TYPE_REFERENCE + this.register(schema.shape, name) };
    if (schema instanceof z.ZodNumber) return { type: schema.safeParse(1.5).success ? "number" : "integer" };
    if (schema instanceof z.ZodBoolean) return { type: "boolean" };
    if (schema instanceof z.ZodString || schema instanceof z.ZodEnum) return { type: "string" };
    throw new Error(`The plugin's schema has no type for ${name}.`);
  }

  /** Pulumi refuses a union that lists one type twice. */
  private unionOf(options: readonly TypeSpec[]): TypeSpec {
    const oneOf = [...new Map(options.map((option) => [JSON.stringify(option), option])).values()];
    return oneOf.length > 1 ? { oneOf } : (oneOf[0] as TypeSpec);
  }

  private register(shape: z.ZodRawShape, name: string): string {
    const object = this.objectOf(shape, name);
    const equal = [...this.byName].filter(([, other]) => this.reusesTypes && isDeepStrictEqual(other, object));
    const [existing] = equal.find(([other]) => name.endsWith(other)) ?? equal[0] ?? [];
    if (existing === undefined) this.byName.set(name, object);
    return existing ?? name;
  }
}
