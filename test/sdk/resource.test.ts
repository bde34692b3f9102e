import * as pulumi from "@pulumi/pulumi";
import { expect, test } from "vitest";
import { OnDemandConfig } from "../../sdk/index.js";

test("making a resource leaves the program's stack traces, and a mistake shows the line that made it", async () => {
  await pulumi.runtime.setMocks({ newResource: ({ inputs }) => ({ id: "id", state: inputs }), call: () => ({}) });
  const { stackTraceLimit } = Error;
  const declareInProgram = (name: string) => new OnDemandConfig(name, { workspace: "fraud", deployment: "explainer" });

  const { urn } = declareInProgram("batch");
  await new Promise((resolve) => urn.apply(resolve));
  expect(Error.stackTraceLimit).toBe(stackTraceLimit);

  const stack = expect.stringMatching(/Missing resource name.*declareInProgram/s);
  expect(() => declareInProgram("")).toThrow(expect.objectContaining({ stack }));
  expect(Error.stackTraceLimit).toBe(stackTraceLimit);
});

test("an error in a transformation keeps its frames, also when the resource inherits it", async () => {
  await pulumi.runtime.setMocks({ newResource: ({ inputs }) => ({ id: "id", state: inputs }), call: () => ({}) });
  function checkLabels({ name }) {
    if (name === "unlabelled") throw new Error("No labels.");
    return undefined;
  }
  const declare = (name: string, options: object) =>
    new OnDemandConfig(name, { workspace: "fraud", deployment: "explainer" }, options);
  const transformations = [checkLabels];
  const stack = expect.stringMatching(/No labels.*at checkLabels/s);
  for (const options of [{ transformations }, { parent: declare("parent", { transformations }) }]) {
    expect(() => declare("unlabelled", options)).toThrow(expect.objectContaining({ stack }));
  }
});
