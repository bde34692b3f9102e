import { randomUUID } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import type { HiddenInputs } from "../provider/frontends/pulumi/wire.js";

// Pulumi stops a preview at the first resource that fails its check. To show the errors of every resource, the provider
// only logs them and creates a file. The program then fails the preview as it exits.

/** Pulumi's exit code for a program whose errors have already been shown. */
const ALREADY_REPORTED = 32;

let failedFile: string | undefined;

function failAtExit(): string {
  const file = join(tmpdir(), `mlsched-failed-${randomUUID()}`);
  const check = (): void => {
    if (!existsSync(file)) return;
    rmSync(file);
    process.exitCode ||= ALREADY_REPORTED;
  };
  // The second one is for a program that ends with an error of its own.
  process.on("beforeExit", check).on("exit", check);
  return file;
}

/** The hidden input that tells the provider about a preview. A unit test with mocks has no engine. */
export function previewProps(): Pick<HiddenInputs, "__preview"> {
  if (!pulumi.runtime.isDryRun() || pulumi.runtime.getEngine() === undefined) return {};
  // An inline program's process does not exit after the run.
  if (process.env.PULUMI_NODEJS_DRY_RUN === "true") failedFile ??= failAtExit();
  return { __preview: { failedFile: failedFile ?? "" } };
}
