import { expect, test } from "vitest";
import { Module } from "../frontends/terraform/module.js";
import { RELEASES, releasedLines } from "./release.js";

const FLAGS = ["required", "optional", "computed", "sensitive"];

/** It showed sensitive windows in a plan. The changelog has the step for root outputs. */
const NOW_SENSITIVE = /^resource \w+\.applied_windows: .*/;

/** One line for each attribute and nested block, with its type and its flags. */
function linesOf(path: string, { attributes = {}, block_types = {} }): string[] {
  return Object.entries({ ...attributes, ...block_types }).flatMap(([name, each]) => {
    const nested = each.nested_type ?? each.block;
    const type = nested
      ? `${(each.nested_type ?? each).nesting_mode} of ${each.block ? "blocks" : "objects"}`
      : each.type;
    const flags = [...FLAGS.filter((flag) => each[flag]), ...(each.min_items > 0 ? ["required"] : [])];
    return [...typeLines(`${path}.${name}`, type, flags), ...(nested ? linesOf(`${path}.${name}`, nested) : [])];
  });
}

/** An object type gets a line for each field, so that a release can add fields to it. */
function typeLines(path: string, type, flags: string[]): string[] {
  const kinds: string[] = [];
  let inner = type;
  for (; Array.isArray(inner); inner = inner[1]) kinds.push(inner[0]);
  const isObject = typeof inner === "object";
  return [
    `${path}: ${[[...kinds, ...(isObject ? [] : [inner])].join(" of "), ...flags].join(", ")}`,
    ...(isObject ? Object.entries(inner).flatMap(([name, field]) => typeLines(`${path}.${name}`, field, [])) : []),
  ];
}

/** The output of `terraform providers schema -json`, without its descriptions. */
function schemaLines(json: string): string[] {
  const schemas = JSON.parse(json).provider_schemas["terraform.local/mlsched/mlsched"];
  const each = (word: string, byName: object) =>
    Object.entries(byName).flatMap(([name, { block }]) => linesOf(`${word} ${name}`, block));
  return [
    ...linesOf("provider mlsched", schemas.provider.block),
    ...each("resource", schemas.resource_schemas),
    ...each("data", schemas.data_source_schemas),
  ];
}

test("every attribute of a release is served with the same type and flags, and no old block requires a new one", async () => {
  const module = await Module.create();
  const current = schemaLines((await module.succeed("providers", "schema", "-json")).stdout);
  const blockOf = (line: string) => line.replace(/\.\w+:.*/, "");
  for (const release of RELEASES) {
    const old = releasedLines("terraform-schema.txt", release).map((line) =>
      line.replace(NOW_SENSITIVE, "$&, sensitive"),
    );
    expect(old.filter((line) => !current.includes(line))).toEqual([]);
    const required = current.filter((line) => line.includes(", required") && !old.includes(line));
    expect(required.filter((line) => old.map(blockOf).includes(blockOf(line)))).toEqual([]);
  }
});
