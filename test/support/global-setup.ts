import type { TestProject } from "vitest/node";
import { installToolsOf } from "../../tools/suite-tools.js";

/** Gets the suite's tools before any test starts, so that two test files never install the same tool at once. */
export const setup = ({ name }: TestProject) => installToolsOf(name);
