import { mkdir, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { root } from "../../../tools/paths.js";

/** Plain JavaScript: loading the TypeScript compiler would be most of a run's time. */
const manifest = `name: project
runtime:
  name: nodejs
  options:
    typescript: false
`;

/** For the processes of a project made by `createProject`. */
export const nodeOptions = `--require ${JSON.stringify(join(import.meta.dirname, "lazy-modules.cjs"))}`;

/** Makes an empty Pulumi project in which mlsched and Pulumi's packages are the checkout's. */
export async function createProject(directory: string) {
  await writeFiles(directory, { "Pulumi.yaml": manifest, "package.json": '{ "name": "project" }\n' });
  const modules = join(directory, "node_modules");
  await mkdir(modules);
  await symlink(root, join(modules, "mlsched"), "junction");
  for (const name of ["@pulumi", "@types", "typescript"]) {
    await symlink(join(root, "node_modules", name), join(modules, name), "junction");
  }
}

export async function writeFiles(directory: string, files: Record<string, string>) {
  for (const [name, text] of Object.entries(files)) {
    const file = join(directory, name);
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, text);
  }
}
