// What `mlsched init` writes and runs. The programs are the quickstarts of examples/.

import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { stringify } from "yaml";
import { Failure } from "../core/diagnostic.js";
import { quote } from "../core/text.js";
import { isEngineFile } from "../frontends/project-files.js";
import { installProvider, REQUIRED_PROVIDERS } from "../frontends/terraform/install.js";
import { shippedFile } from "../standalone/shipped.js";

export type ProjectKind = "python" | "typescript" | "terraform";

interface Place {
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
}

interface Template {
  readonly files: Readonly<Record<string, string | Buffer>>;
  /** For git. A state holds every input as plain text. The program, also in a venv, is larger than GitHub accepts. */
  readonly ignored: readonly string[];
}

/** An example among a project's own resources would be applied with them. */
const isProjectFile = (name: string): boolean => isEngineFile(name) || name.endsWith(".tfstate");

const example = (name: string): string => shippedFile(`quickstarts/${name}`).toString();

function pulumiYaml(folder: string, project: object): string {
  const name =
    basename(folder)
      .replace(/[^\w.-]+/g, "-")
      .slice(0, 100) || "schedules";
  return stringify({ name, ...project });
}

function virtualenvIn(folder: string): string {
  const found = readdirSync(folder).filter((name) => existsSync(join(folder, name, "pyvenv.cfg")));
  if (found[0] !== undefined)
    return found.find((name) => process.execPath.startsWith(join(folder, name, "/"))) ?? found[0];
  const fix = "Run `python3 -m venv venv`, install mlsched's wheel with that venv's pip, and run this command again.";
  throw new Failure("cannot-start-project", "This folder has no virtual environment for Python.", fix);
}

/** The wheel that the CI action installs. It is taken from the folder that the venv's own wheel came from, if it is there. */
function vendoredWheel(folder: string, virtualenv: string): Template["files"] {
  const record = readdirSync(join(folder, virtualenv), { recursive: true, encoding: "utf8" }).find((path) =>
    /pulumi_mlsched-[^/\\]+[/\\]direct_url\.json$/.test(path),
  );
  if (record === undefined) return {};
  const { url } = JSON.parse(readFileSync(join(folder, virtualenv, record), "utf8")) as { url: string };
  if (!url.startsWith("file:") || !existsSync(new URL(url))) return {};
  const [release, stem] = [dirname(fileURLToPath(url)), basename(dirname(record), ".dist-info")];
  const name = readdirSync(release).find((each) => each.startsWith(`${stem}-`) && /linux.*_x86_64\.whl$/.test(each));
  if (name === undefined || existsSync(join(folder, "vendor", name))) return {};
  return { [`vendor/${name}`]: readFileSync(join(release, name)) };
}

const TEMPLATES: Readonly<Record<ProjectKind, (folder: string) => Template>> = {
  python: (folder) => {
    const virtualenv = virtualenvIn(folder);
    return {
      files: {
        "Pulumi.yaml": pulumiYaml(folder, { runtime: { name: "python", options: { virtualenv } } }),
        "__main__.py": example("__main__.py"),
        ...vendoredWheel(folder, virtualenv),
      },
      ignored: [`/${virtualenv}/`, "__pycache__/"],
    };
  },
  typescript: (folder) => ({
    files: {
      "Pulumi.yaml": pulumiYaml(folder, { runtime: "nodejs", main: "index.ts" }),
      "index.ts": example("index.ts"),
    },
    ignored: ["node_modules/"],
  }),
  terraform: () => ({
    files: {
      // In a file of its own, which an upgrade writes again.
      "mlsched.tf": REQUIRED_PROVIDERS,
      "main.tf": example("main.tf").replace(/^terraform \{$.*?^\}\n+/ms, ""),
    },
    ignored: ["/mlsched", "/mlsched.exe", ".terraform/", "*.tfstate", "*.tfstate.*"],
  }),
};

/** Never an existing stack, because an apply of the example would delete its resources. Pulumi may ask the user to log in. */
export function createStack({ cwd, env }: Place): void {
  const { status, error } = spawnSync("pulumi", ["stack", "init", "dev"], { cwd, env, stdio: "inherit" });
  if (status === 0) return;
  const problem = `The files are written, but ${error ? "there is no `pulumi` on PATH" : "Pulumi did not create the stack"}.`;
  const first = error ? "Install Pulumi" : "Fix the error above";
  throw new Failure("cannot-start-project", problem, `${first}, and run \`pulumi stack init NAME\` with a new name.`);
}

function refuseFile(folder: string, isInTheWay: (name: string) => boolean): void {
  const name = readdirSync(folder).find(isInTheWay);
  if (name === undefined) return;
  const fix = "Run this command in an empty folder. To add mlsched to a project, see the manual's install steps.";
  throw new Failure("cannot-start-project", `This folder already has ${quote(name)}.`, fix);
}

/** Returns the names of the files. */
export async function writeProject(kind: ProjectKind, { cwd, env }: Place): Promise<string[]> {
  refuseFile(cwd, isProjectFile);
  const template = TEMPLATES[kind](cwd);
  const files = { ...template.files };
  if (!existsSync(join(cwd, ".gitignore"))) files[".gitignore"] = `${template.ignored.join("\n")}\n`;
  refuseFile(cwd, (name) => Object.hasOwn(files, name));
  if (kind === "terraform") await installProvider({ module: cwd, env });
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content, { flag: "wx" });
  }
  return Object.keys(files);
}
