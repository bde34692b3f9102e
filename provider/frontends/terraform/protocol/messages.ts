import type { ServiceDefinition } from "@grpc/grpc-js";
import { fromJSON } from "@grpc/proto-loader";
import { DecodeError, decode, ExtData, encode } from "@msgpack/msgpack";
import { Failure } from "../../../core/diagnostic.js";
import { UNKNOWN } from "../../../model/unknown.js";
import { type Attribute, blockOf, type Type, type Values } from "../attributes.js";
import type { Schema } from "../schemas.js";

// The part of Terraform's plugin protocol 6 that mlsched serves. Field numbers and call names must match Terraform's.
// Field names are our own.

export interface Packed {
  readonly msgpack: Uint8Array;
}

export interface WirePath {
  readonly steps: readonly ({ name: string } | { key: string } | { index: number })[];
}

export const SEVERITY = { error: 1, warning: 2 } as const;

export interface WireDiagnostic {
  readonly severity: (typeof SEVERITY)[keyof typeof SEVERITY];
  readonly summary: string;
  readonly detail: string;
  readonly path?: WirePath;
}

/** The fields of every request. Each call has only the fields that its row below lists. */
export interface Request {
  readonly type: string;
  readonly id: string;
  readonly config: Packed;
  readonly prior: Packed;
  readonly planned: Packed;
  readonly stored: { readonly json: Buffer };
  /** Bytes that Terraform carries from one call about a resource to the next. */
  readonly note?: Buffer;
}

export interface Reply {
  readonly diagnostics?: readonly WireDiagnostic[];
  readonly state?: Packed;
  readonly replacedBy?: readonly WirePath[];
  readonly note?: Buffer;
  readonly imported?: readonly { readonly type: string; readonly state: Packed }[];
  readonly provider?: object;
  readonly resources?: object;
  readonly dataSources?: object;
  readonly capabilities?: object;
}

/** By name: the field's number and its type. `T[]` is repeated, and `T{}` is a map with string keys. */
type Fields = Readonly<Record<string, readonly [number, string]>>;

const PARTS: Readonly<Record<string, Fields>> = {
  Packed: { msgpack: [1, "bytes"] },
  Stored: { json: [1, "bytes"] },
  Imported: { type: [1, "string"], state: [2, "Packed"] },
  Diagnostic: { severity: [1, "int32"], summary: [2, "string"], detail: [3, "string"], path: [4, "Path"] },
  Path: { steps: [1, "Step[]"] },
  Step: { name: [1, "string"], key: [2, "string"], index: [3, "int64"] },
  Capabilities: { plansDestroy: [1, "bool"], mayCacheSchema: [2, "bool"] },
  Schema: { version: [1, "int64"], block: [2, "Block"] },
  Block: { attributes: [2, "Attribute[]"], blocks: [3, "NestedBlock[]"], description: [4, "string"] },
  NestedBlock: { name: [1, "string"], block: [2, "Block"], nesting: [3, "int32"] },
  NestedType: { attributes: [1, "Attribute[]"], nesting: [3, "int32"] },
  Attribute: {
    name: [1, "string"],
    type: [2, "bytes"],
    description: [3, "string"],
    required: [4, "bool"],
    optional: [5, "bool"],
    computed: [6, "bool"],
    sensitive: [7, "bool"],
    nested: [10, "NestedType"],
  },
};

const NESTING = { single: 1, list: 2, map: 4 } as const;

const type = [1, "string"] as const;
const packed = (number: number) => [number, "Packed"] as const;
const diagnosticsAt = (number: number): Fields => ({ diagnostics: [number, "Diagnostic[]"] });
const stateAndDiagnostics: Fields = { state: packed(1), ...diagnosticsAt(2) };

/** Each call's request and reply. */
const CALLS = {
  GetProviderSchema: [
    {},
    {
      provider: [1, "Schema"],
      resources: [2, "Schema{}"],
      dataSources: [3, "Schema{}"],
      ...diagnosticsAt(4),
      capabilities: [6, "Capabilities"],
    },
  ],
  ValidateProviderConfig: [{}, diagnosticsAt(2)],
  ConfigureProvider: [{ config: packed(2) }, diagnosticsAt(1)],
  ValidateResourceConfig: [{ type, config: packed(2) }, diagnosticsAt(1)],
  UpgradeResourceState: [{ type, stored: [3, "Stored"] }, stateAndDiagnostics],
  ReadResource: [{ type, prior: packed(2) }, stateAndDiagnostics],
  PlanResourceChange: [
    { type, prior: packed(2), config: packed(4), note: [5, "bytes"] },
    { state: packed(1), replacedBy: [2, "Path[]"], note: [3, "bytes"], ...diagnosticsAt(4) },
  ],
  ApplyResourceChange: [
    { type, prior: packed(2), planned: packed(3), config: packed(4), note: [5, "bytes"] },
    { state: packed(1), ...diagnosticsAt(3) },
  ],
  ImportResourceState: [
    { type, id: [2, "string"] },
    { imported: [1, "Imported[]"], ...diagnosticsAt(2) },
  ],
  ValidateDataResourceConfig: [{ type, config: packed(2) }, diagnosticsAt(1)],
  ReadDataSource: [{ type, config: packed(2) }, stateAndDiagnostics],
  StopProvider: [{}, {}],
} as const satisfies Record<string, readonly [Fields, Fields]>;

export type Handlers = Readonly<Record<keyof typeof CALLS, (request: Request) => Promise<Reply>>>;

function messageOf(fields: Fields) {
  const described = Object.entries(fields).map(([name, [id, written]]) => {
    const rule = written.endsWith("[]") ? { rule: "repeated" } : written.endsWith("{}") && { keyType: "string" };
    return [name, { id, type: written.replace(/\W+$/, ""), ...rule }];
  });
  // Unlike proto3, it sends a field that is set to zero, such as the index of a first window.
  return { edition: "proto2", fields: Object.fromEntries(described) };
}

function service(space: string, name: string, calls: Record<string, readonly [Fields, Fields]>): ServiceDefinition {
  const messages = Object.entries(calls).flatMap(([call, [request, reply]]): [string, Fields][] => [
    [`${call}Request`, request],
    [`${call}Reply`, reply],
  ]);
  const methods = Object.keys(calls).map((call) => [
    call,
    { requestType: `${call}Request`, responseType: `${call}Reply` },
  ]);
  const nested = {
    ...Object.fromEntries([...Object.entries(PARTS), ...messages].map(([key, fields]) => [key, messageOf(fields)])),
    [name]: { methods: Object.fromEntries(methods) },
  };
  return fromJSON({ nested: { [space]: { nested } } })[`${space}.${name}`] as ServiceDefinition;
}

export const providerService: ServiceDefinition = service("tfplugin6", "Provider", CALLS);
export const controllerService: ServiceDefinition = service("plugin", "GRPCController", { Shutdown: [{}, {}] });

/** Every MessagePack extension is an unknown value. Some also carry hints about the value, which are ignored. */
const extensionCodec = {
  decode: () => UNKNOWN,
  tryToEncode: (value: unknown) => (value === UNKNOWN ? new ExtData(0, Uint8Array.of(0)) : null),
};

/** Null stands for a resource that does not exist. */
export function unpack({ msgpack }: Packed): Values | null {
  try {
    return decode(msgpack, { extensionCodec }) as Values | null;
  } catch (error) {
    if (!(error instanceof DecodeError && error.message.includes("__proto__"))) throw error;
    throw new Failure("unknown-key", "A key cannot be named __proto__.", "Rename it or remove it.");
  }
}

/** A stored state. A fraction stays text, as Terraform sends it too: as a double, 0.1 would be another number. */
export function unpackJson(json: Buffer): Values {
  const textsAndFractions = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d+\.\d+(?:e[+-]?\d+)?/g;
  return JSON.parse(json.toString().replace(textsAndFractions, (each) => (each.startsWith('"') ? each : `"${each}"`)));
}

export function pack(values: Values | null): Packed {
  return { msgpack: encode(values, { extensionCodec }) };
}

/** Terraform refuses a state with a higher version. Raise it when stored attributes have to be converted. */
const SCHEMA_VERSION = 1;

function typeJson(type: Type): unknown {
  if ("of" in type) return [type.is, typeJson(type.of)];
  if (type.is !== "object") return type.is;
  return ["object", Object.fromEntries(type.attributes.map((each) => [each.name, typeJson(each.type)]))];
}

function wireAttribute({ name, type, description, use, sensitive }: Attribute): object {
  // Only a nested type lets users leave out some of an object's attributes.
  const shape =
    use !== "computed" && type.is === "map" && type.of.is === "object"
      ? { nested: { attributes: type.of.attributes.map(wireAttribute), nesting: NESTING.map } }
      : { type: Buffer.from(JSON.stringify(typeJson(type))) };
  return { name, description, [use]: true, sensitive, ...shape };
}

function wireWholeList({ name, wholeName, description }: Attribute): object[] {
  if (wholeName === undefined) return [];
  const type = Buffer.from(JSON.stringify("dynamic"));
  return [
    {
      name: wholeName,
      description: `A list of objects, in place of ${name} blocks. ${description}`,
      optional: true,
      type,
    },
  ];
}

function wireBlock(description: string, attributes: readonly Attribute[]): object {
  return {
    description,
    attributes: attributes.flatMap((each) => (blockOf(each) ? wireWholeList(each) : [wireAttribute(each)])),
    blocks: attributes.flatMap((attribute) => {
      const inner = blockOf(attribute);
      const { name, description, type } = attribute;
      const nesting = type.is === "list" ? NESTING.list : NESTING.single;
      return inner ? [{ name, block: wireBlock(description, inner), nesting }] : [];
    }),
  };
}

export function wireSchema({ description, inputs, computed }: Schema): object {
  return { version: SCHEMA_VERSION, block: wireBlock(description, [...inputs, ...computed]) };
}
