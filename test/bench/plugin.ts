import { Stack } from "../support/pulumi/stack.js";
import { type Figure, overhead, race } from "./figures.js";
import { idleProgram } from "./preview.js";
import { quickUp, withFleet } from "./world.js";

export function measurePlugin(): Promise<Figure[]> {
  return withFleet(500, async ({ stack, declarations }) => {
    await stack.usePlugin();
    await stack.declare(declarations);
    const idle = await Stack.create({ files: { "index.js": idleProgram(declarations) } });
    const previews = () =>
      race(
        5,
        () => stack.preview(),
        () => idle.preview(),
      );
    try {
      const [fresh, idleFresh] = await previews();
      await stack.up([], quickUp);
      await idle.up([], quickUp);
      const [same, idleSame] = await previews();
      await stack.preview(["--expect-no-changes"]);
      return [
        overhead("`pulumi preview` with the plugin, 500 unchanged", same!, ["An idle provider", idleSame!], 1.15),
        overhead("`pulumi preview` with the plugin, 500 new", fresh!, ["An idle provider", idleFresh!], 1.25),
      ];
    } finally {
      await idle.dispose();
    }
  });
}
