import { existsSync, statSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { cache } from "../paths.js";
import { sourceBuild } from "./source-build.js";

export interface Pulumi {
  readonly command: string;
  /** A value for PATH under which `pulumi` runs Node programs and dynamic providers. */
  readonly path: string;
}

const windows = process.platform === "win32";
const searchPath = process.env.PATH ?? "";

/** The Pulumi CLI: the one on PATH, or else one built with Go, or else Pulumi's own release. */
export async function ensurePulumi(): Promise<Pulumi> {
  const installed = findOnPath("pulumi");
  if (installed) return { command: installed, path: searchPath };

  const command = (await buildWithGo()) ?? (await downloadRelease());
  return { command, path: [dirname(command), searchPath].join(delimiter) };
}

/** Returns undefined when there is neither Go nor an earlier build. */
async function buildWithGo(): Promise<string | undefined> {
  // The launchers are started through `#!`, which Windows lacks.
  if (windows) return undefined;
  const { command, build } = await sourceBuild();
  if (existsSync(command)) return command;
  if (!findOnPath("go")) return undefined;
  await build();
  return command;
}

function findOnPath(name: string): string | undefined {
  return searchPath
    .split(delimiter)
    .map((folder) => resolve(folder, executable(name)))
    .find((file) => statSync(file, { throwIfNoEntry: false })?.isFile());
}

function executable(name: string): string {
  return windows ? `${name}.exe` : name;
}

/** Gets the release that matches the installed SDK. */
async function downloadRelease(): Promise<string> {
  const { version: release } = await import("@pulumi/pulumi/version.js");
  const root = join(cache, `pulumi-release-${release}`);
  const command = join(root, "bin", executable("pulumi"));
  if (existsSync(command)) return command;

  const { PulumiCommand } = await import("@pulumi/pulumi/automation/index.js");
  console.error(`Downloading Pulumi ${release} into ${root}. This happens once.`);
  const progress = setInterval(() => console.error("  still downloading Pulumi"), 10_000);
  try {
    return (await PulumiCommand.install({ root })).command;
  } catch (cause) {
    throw new Error("Could not download Pulumi. Put `pulumi` on PATH, or install Go to have it built.", { cause });
  } finally {
    clearInterval(progress);
  }
}
