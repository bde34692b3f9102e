import { z } from "zod";
import { SCHEMAS } from "../../provider/model/inputs.js";

function typeOf(schema): string {
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" or ");
  if (Array.isArray(schema.type)) return schema.type.join(" or ");
  return { array: "list", object: "map" }[schema.type] ?? schema.type;
}

function table({ properties, required = [] }, leftOut: string[] = []) {
  const rows = Object.entries(properties as Record<string, { description: string }>)
    .filter(([name]) => !leftOut.includes(name))
    .map(([name, schema]) => {
      const type = `${typeOf(schema)}${(required as string[]).includes(name) ? ", required" : ""}`;
      return `| \`${name}\` | ${type} | ${schema.description.replace(/"([^"]+)"/g, "`$1`")} |`;
    });
  return ["| Input | Type | Meaning |", "|---|---|---|", ...rows].join("\n");
}

const schemaOf = (kind) => z.toJSONSchema(SCHEMAS[kind], { io: "input" });

const { autoscaling } = schemaOf("DeploymentSchedule").properties;

/** The reference table of each page, as the schemas give it. */
export const inputTables = {
  "docs/deployment-schedule.md": table(schemaOf("DeploymentSchedule")),
  "docs/endpoint-schedule.md": table(schemaOf("EndpointSchedule")),
  "docs/on-demand-config.md": table(schemaOf("OnDemandConfig")),
  "docs/exceptions.md": table(schemaOf("DeploymentSchedule").properties.exceptions.items, [
    "desiredReplicas",
    "maxReplicas",
  ]),
  "docs/windows.md": table(schemaOf("DeploymentSchedule").properties.windows.items, ["desiredReplicas", "maxReplicas"]),
  "docs/autoscaling.md": table(autoscaling),
};

export const triggerTable = table(autoscaling.properties.triggers.items).replace("Input", "Trigger input");
