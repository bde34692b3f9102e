/** `npm run bench [-- PART...]`: prints each figure beside its baseline, as the table in docs/performance.md. */
import { cpus } from "node:os";
import { measureController } from "./controller.js";
import { measureCore } from "./core.js";
import { measureDates } from "./dates.js";
import { amount, type Figure } from "./figures.js";
import { measurePlugin, measureTerraformGrowth, measureYamlGrowth } from "./plugin.js";
import { measurePreview } from "./preview.js";
import { measureReviewAgainstRelease } from "./release.js";
import { measureRenew } from "./renew.js";
import { measureDrift, measureReplay, measureReview, measureReviewOfChanges } from "./reports.js";
import { measureSavings } from "./savings.js";
import { measureStandalone } from "./standalone.js";
import { measureStartUp } from "./start-up.js";
import { measureSuggest, measureTraces } from "./suggest.js";
import { measureWatch } from "./watch.js";
import { measureGrowth, measureOverride } from "./workspaces.js";

const PARTS: Record<string, () => Promise<Figure[]>> = {
  core: measureCore,
  preview: measurePreview,
  plugin: measurePlugin,
  drift: measureDrift,
  review: measureReview,
  "review-release": measureReviewAgainstRelease,
  "review-changes": measureReviewOfChanges,
  replay: measureReplay,
  dates: measureDates,
  renew: measureRenew,
  savings: measureSavings,
  suggest: measureSuggest,
  traces: measureTraces,
  override: measureOverride,
  "status-growth": () => measureGrowth("status"),
  "savings-growth": () => measureGrowth("savings"),
  "import-growth": () => measureGrowth("import"),
  "terraform-growth": measureTerraformGrowth,
  "yaml-growth": measureYamlGrowth,
  watch: measureWatch,
  "start-up": measureStartUp,
  standalone: measureStandalone,
  async controller() {
    const { idleLists, restoreSeconds, idleWrites, peakMegabytes, bareNodeMegabytes } = await measureController();
    return [
      amount("The controller, 500 endpoints: its lists in a minute when nothing changes", idleLists, 0),
      amount("Its writes in that minute", idleWrites, 0),
      amount("Its time to restore an edited rule", restoreSeconds, 1, " s"),
      amount("Its peak memory", peakMegabytes, 100, " MB", `Bare \`node\`: ${bareNodeMegabytes} MB`),
    ];
  },
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = chosen.find((part) => !(part in PARTS));
if (unknown) throw new Error(`There is no part "${unknown}". The parts are ${Object.keys(PARTS).join(", ")}.`);

console.log(`Node.js ${process.version} on ${cpus().length} cores of ${cpus()[0]?.model}\n`);
console.log("| Work | mlsched | Baseline | Ratio | Target | |\n|---|---|---|---|---|---|");
for (const part of chosen) {
  for (const { work, ours, baseline, result, target, met } of await PARTS[part]!()) {
    console.log(
      `| ${[work, ours, baseline, result, target, met === undefined ? "" : met ? "Met" : "**Missed**"].join(" | ")} |`,
    );
  }
}
