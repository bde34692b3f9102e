import { Stack } from "../support/pulumi/stack.js";
import { type Figure, overhead, race } from "./figures.js";
import { idleProgram } from "./preview.js";
import { quickUp, withFleet } from "./world.js";

export function measurePlugin(resources = 500, rounds = 5): Promise<Figure[]> {
  return withFleet(resources, async ({ stack, declarations }) => {
    await stack.usePlugin();
    await stack.declare(declarations);
    const idle = await Stack.create({ files: { "index.js": idleProgram(declarations) } });
    const previews = () =>
      race(
        rounds,
        () => stack.preview(),
        () => idle.preview(),
      );
    try {
      const [fresh, idleFresh] = await previews();
      await stack.up([], quickUp);
      await idle.up([], quickUp);
      const [same, idleSame] = await previews();
      await stack.preview(["--expect-no-changes"]);
      const work = `\`pulumi preview\` with the plugin, ${resources}`;
      return [
        overhead(`${work} unchanged`, same!, ["An idle provider", idleSame!], 1.15),
        overhead(`${work} new`, fresh!, ["An idle provider", idleFresh!], 1.25),
      ];
    } finally {
      await idle.dispose();
    }
  });
}
