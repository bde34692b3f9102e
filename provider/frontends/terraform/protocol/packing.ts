import { decode, ExtData, encode } from "@msgpack/msgpack";
import { UNKNOWN } from "../../../resources/unknown.js";
import type { Values } from "../attributes.js";
import type { Packed } from "./messages.js";

/** Every extension is an unknown value. Some also say what is known of it, which is of no use here. */
const extensionCodec = {
  decode: () => UNKNOWN,
  tryToEncode: (value: unknown) => (value === UNKNOWN ? new ExtData(0, Uint8Array.of(0)) : null),
};

/** Null stands for a resource that does not exist. */
export function unpack({ msgpack }: Packed): Values | null {
  return decode(msgpack, { extensionCodec }) as Values | null;
}

export function pack(values: Values | null): Packed {
  return { msgpack: encode(values, { extensionCodec }) };
}
