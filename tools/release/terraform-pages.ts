// The pages that Terraform's registry shows. They are made from the provider's schema, and from examples that tests run.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { type Attribute, blockOf, type Type } from "../../provider/frontends/terraform/attributes.js";
import { PROVIDER_NAME, TYPE_NAMES } from "../../provider/frontends/terraform/names.js";
import { DATA_SOURCES, PROVIDER, RESOURCES, type Schema } from "../../provider/frontends/terraform/schemas.js";
import { DEFINITIONS, KINDS, type Kind } from "../../provider/model/kinds.js";
import { root } from "../paths.js";

const read = (path: string): string => readFileSync(join(root, path), "utf8").replaceAll("\r\n", "\n");

/** The first example that has this block. A `terraform` block is left out, because the registry has its own address. */
function exampleOf(header: string): string {
  const files = ["terraform", "terraform-holidays", "terraform-data"].map((name) => read(`examples/${name}/main.tf`));
  const inManual = read("docs/terraform.md").match(/(?<=^```hcl\n).*?(?=^```)/gms) ?? [];
  const example = [...files, ...inManual].find((text) => text.includes(header));
  if (example === undefined) throw new Error(`No example has ${header}. Add it to one in examples/.`);
  return `\`\`\`terraform\n${example.replace(/^terraform \{\n.*?^\}\n+/ms, "")}\`\`\``;
}

function typeName(type: Type): string {
  return "of" in type ? `${type.is} of ${typeName(type.of)}` : type.is;
}

function attributesIn(type: Type): readonly Attribute[] {
  if ("of" in type) return attributesIn(type.of);
  return "attributes" in type ? type.attributes : [];
}

function itemsOf(attributes: readonly Attribute[], isInput: boolean, indent = ""): string[] {
  return attributes.flatMap((attribute) => {
    const { name, type, use, sensitive, description, wholeName } = attribute;
    const block = type.is === "list" ? "blocks" : "block";
    const facts = [isInput && blockOf(attribute) ? block : typeName(type), isInput && use, sensitive && "sensitive"];
    const item = `${indent}- \`${name}\` (${facts.filter(Boolean).join(", ")}) ${description}`;
    const whole = `${indent}- \`${wholeName}\` (list of object, optional) In place of \`${name}\` blocks, with the same keys.`;
    return [item.trimEnd(), ...itemsOf(attributesIn(type), isInput, `${indent}  `), ...(wholeName ? [whole] : [])];
  });
}

function page(title: string, header: string, { description, inputs, computed }: Schema, more = ""): string {
  const sections = {
    "Example Usage": exampleOf(header),
    "Argument Reference": itemsOf(inputs, true).join("\n"),
    "Attribute Reference": itemsOf(computed, false).join("\n"),
    Import: more,
  };
  const body = Object.entries(sections).flatMap(([heading, text]) => (text ? [`## ${heading}`, text] : []));
  const frontMatter = `---\n${stringify({ page_title: title, description })}---`;
  return `${[frontMatter, `# ${title}`, description, ...body].join("\n\n")}\n`;
}

function importOf(kind: Kind): string {
  const onH2O = `workspaces/NAME/${DEFINITIONS[kind].parentKey}s/NAME`;
  return `The id is \`${onH2O}\` on H2O, and \`namespaces/NAME/KIND/NAME\` on Kubernetes.`;
}

/** The text of each page, by its path in the provider's repository. */
export function registryPages(): Record<string, string> {
  const fileOf = (type: string): string => `${type.slice(PROVIDER_NAME.length + 1)}.md`;
  const resources = KINDS.map((kind) => {
    const type = TYPE_NAMES[kind];
    const text = page(`${type} Resource`, `resource "${type}"`, RESOURCES[kind], importOf(kind));
    return [`docs/resources/${fileOf(type)}`, text];
  });
  const dataSources = Object.entries(DATA_SOURCES).map(([type, schema]) => [
    `docs/data-sources/${fileOf(type)}`,
    page(`${type} Data Source`, `data "${type}"`, schema),
  ]);
  const index = page(`${PROVIDER_NAME} Provider`, `provider "${PROVIDER_NAME}"`, PROVIDER);
  return Object.fromEntries([["docs/index.md", index], ...resources, ...dataSources]);
}
