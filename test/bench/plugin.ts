import { TOKEN_PREFIX, VERSION } from "../../provider/frontends/plugin/names.js";
import { declarationSource } from "../support/pulumi/program.js";
import { Stack } from "../support/pulumi/stack.js";
import { type Figure, overhead, race } from "./figures.js";
import { idleProgram } from "./preview.js";
import { quickUp, withFleet } from "./world.js";

/** With no generated SDK, each resource has only the properties that the idle one has. */
const withoutSdk = (declarations) => `
const { CustomResource } = require("@pulumi/pulumi");
const ofKind = (kind) => class extends CustomResource {
  constructor(name, args) { super("${TOKEN_PREFIX}" + kind, name, args, { version: "${VERSION}" }); }
};
const mlsched = Object.fromEntries(["DeploymentSchedule", "EndpointSchedule", "OnDemandConfig"].map((kind) => [kind, ofKind(kind)]));
${declarationSource(declarations)}
`;

export function measurePlugin(): Promise<Figure[]> {
  return withFleet(500, async ({ stack, declarations }) => {
    await stack.usePlugin();
    const idle = await Stack.create({ files: { "index.js": idleProgram(declarations) } });
    const previews = (flags: string[]) =>
      race(
        3,
        () => stack.write({ "index.js": withoutSdk(declarations) }).then(() => stack.preview(flags)),
        () => stack.declare(declarations).then(() => stack.preview(flags)),
        () => idle.preview(flags),
      );
    const figures = (what: string, [plain, generated, baseline]: number[], most: number) => [
      overhead(
        `The plugin, ${what}, with the generated Node.js SDK`,
        generated!,
        ["An idle provider", baseline!],
        most,
      ),
      overhead("The same with no generated SDK", plain!, ["An idle provider", baseline!], most),
    ];
    try {
      const fresh = await previews([]);
      await stack.up([], quickUp);
      await idle.up([], quickUp);
      const same = await previews(["--expect-no-changes"]);
      return [...figures("500 unchanged", same, 1.15), ...figures("500 new", fresh, 1.25)];
    } finally {
      await idle.dispose();
    }
  });
}
