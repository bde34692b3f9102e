import { existsSync, realpathSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { execa } from "execa";
import { VERSION } from "../../provider/standalone/version.js";
import { ensurePulumi, type Pulumi } from "../pulumi/engine.js";
import { isolatedEnvironment } from "../pulumi/environment.js";
import { pythonHostBin, sdkGenerator } from "../pulumi/languages.js";
import type { Entry } from "./archives.js";
import { filesIn } from "./files.js";
import { executableName } from "./platform.js";

type Language = "python" | "go";

/** The files of the SDK that Pulumi generates from this standalone program's schema, in the order of their names. */
export async function generateSdk(program: string, language: Language): Promise<Entry[]> {
  const [pulumi, cwd] = [await ensurePulumi(), await mkdtemp(join(tmpdir(), "mlsched-sdk-"))];
  try {
    const env = await isolatedEnvironment(pulumi, cwd);
    env.PATH = [await hostFolder(pulumi, language, cwd), env.PATH].join(delimiter);
    const run = execa({ cwd, env, extendEnv: false });
    await run`${program} pulumi install`;
    await run`${pulumi.command} package gen-sdk mlsched@${VERSION} --language ${language} --out sdks`;
    const folder = join(cwd, "sdks", language);
    const names = await filesIn(folder);
    return await Promise.all(names.map(async (name) => ({ name, bytes: await readFile(join(folder, name)) })));
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

/** Pulumi's own releases come with their language hosts. A build from source does not. */
async function hostFolder(pulumi: Pulumi, language: Language, work: string): Promise<string> {
  const [beside, host] = [dirname(realpathSync(pulumi.command)), executableName(`pulumi-language-${language}`)];
  if (existsSync(join(beside, host))) return beside;
  if (language === "python") return pythonHostBin();
  const folder = join(work, "bin");
  await mkdir(folder);
  await symlink(await sdkGenerator(), join(folder, host));
  return folder;
}
