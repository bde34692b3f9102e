import type { Kind } from "../../model/config.js";
import type { Attribute, Type } from "./attributes.js";
import { KINDS, TYPE_NAMES } from "./names.js";
import { PROVIDER, RESOURCES } from "./schemas.js";

function allIn(type: Type): Attribute[] {
  if ("of" in type) return allIn(type.of);
  return type.is === "object" ? type.attributes.flatMap((attribute) => [attribute, ...allIn(attribute.type)]) : [];
}

const inputs = [PROVIDER, ...KINDS.map((kind) => RESOURCES[kind])].flatMap((schema) => schema.inputs);
const NAMES = new Map(allIn({ is: "object", attributes: inputs }).map(({ key, name }) => [key, name]));

/** Quoted text, which is the user's or the server's; or a word, with the colon that makes it a key before a value. */
const PIECES = /"(?:[^"\\\n]|\\.)*"|(?<![\w/.-])(\w+)(: (?=["{\d]|true\b|false\b))?/g;

/** The lifecycle's sentences, with inputs named and written as they are in HCL. */
export function inTerraformWords(text: string): string {
  return text.replace(PIECES, (piece, word = "", colon) => {
    if (KINDS.includes(word)) return TYPE_NAMES[word as Kind] + (colon ?? "");
    const name = NAMES.get(word);
    if (name === undefined) return piece;
    if (colon) return `${name} = `;
    // In lower case it may be the plain English word.
    return word === word.toLowerCase() ? word : name;
  });
}
