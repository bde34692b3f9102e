import { installPrograms } from "./cluster/programs.js";
import { condaBin } from "./conda.js";
import { prometheusProgram, promtoolProgram } from "./prometheus.js";
import { ensurePulumi } from "./pulumi/engine.js";
import { pythonHostBin, sdkGenerator, yamlHost } from "./pulumi/languages.js";
import { pythonWith } from "./python-venv.js";

export const opentofuBin = (): Promise<string> => condaBin("opentofu");
export const actionlintBin = (): Promise<string> => condaBin("actionlint", "shellcheck");
export const node24Bin = (): Promise<string> => condaBin("nodejs=24");
export const h2oPython = (): Promise<string> => pythonWith("h2o-mlops", "1.6.5");
export const holidaysPython = (): Promise<string> => pythonWith("holidays", "0.111");
export const mypyPython = (): Promise<string> => pythonWith("mypy", "2.5.0");
export const ruffPython = (): Promise<string> => pythonWith("ruff", "0.17.8");
export const uvPython = (): Promise<string> => pythonWith("uv", "0.14.0");

/** The outside tools of each test suite. */
const SUITE_TOOLS: Readonly<Record<string, readonly (() => Promise<unknown>)[]>> = {
  engine: [ensurePulumi],
  browser: [ensurePulumi],
  interop: [ensurePulumi, h2oPython, holidaysPython, actionlintBin, prometheusProgram, promtoolProgram],
  terraform: process.env.TERRAFORM ? [ensurePulumi] : [ensurePulumi, opentofuBin],
  install: [ensurePulumi, node24Bin],
  plugin: [ensurePulumi, yamlHost, sdkGenerator, pythonHostBin, mypyPython],
  "plugin-lifecycle": [ensurePulumi, sdkGenerator],
  release: [ensurePulumi, node24Bin, opentofuBin, yamlHost, sdkGenerator, pythonHostBin, mypyPython, uvPython],
  cluster: [ensurePulumi, opentofuBin, sdkGenerator, installPrograms],
};

/** Installs or builds, one at a time, the tools that are not in the cache yet. */
export async function installToolsOf(suite: string): Promise<void> {
  const tools = SUITE_TOOLS[suite];
  if (!tools) throw new Error(`There is no suite "${suite}". The suites are ${Object.keys(SUITE_TOOLS).join(", ")}.`);
  for (const install of tools) await install();
}
