import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** A suite is named by its files' ending, as in `lifecycle.engine.test.ts`; the rest need no outside tool. */
const suites = ["engine", "browser", "cluster", "install", "interop", "plugin", "terraform", "release", "slow"];
const minutes = (count: number) => count * 60_000;
/** These tests mostly wait for the clock, so more files run at once than there are cores. */
const onTheCluster = { maxWorkers: 4, sequence: { groupOrder: 1 } };
const setupOf = (suite: string) => [
  "test/support/global-setup.ts",
  ...(suite === "release" ? ["test/support/release-setup.ts"] : []),
];

export default defineConfig({
  test: {
    // By default vitest leaves one core free, which on two cores means one file at a time.
    maxWorkers: availableParallelism(),
    projects: [
      {
        test: {
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: suites.map((suite) => `test/**/*.${suite}.test.ts`),
          testTimeout: minutes(1),
          hookTimeout: minutes(1),
        },
      },
      ...suites.map((name) => ({
        test: {
          name,
          include: [`test/**/*.${name}.test.ts`],
          ...(name === "cluster" || name === "slow" ? onTheCluster : { globalSetup: setupOf(name) }),
          testTimeout: minutes(10),
          hookTimeout: minutes(20),
        },
      })),
      {
        // The lifecycle's contract, the random sequences and a new model version, with the same programs on the native plugin.
        test: {
          name: "plugin-lifecycle",
          include: [
            "test/frontends/pulumi/lifecycle.engine.test.ts",
            "test/lifecycle/ownership/{sequences,stacks}.engine.test.ts",
            "test/lifecycle/waiting/pulumi.engine.test.ts",
          ],
          env: { MLSCHED_TEST_FRONT_END: "plugin" },
          globalSetup: ["test/support/global-setup.ts"],
          testTimeout: minutes(10),
          hookTimeout: minutes(20),
        },
      },
    ],
  },
});
