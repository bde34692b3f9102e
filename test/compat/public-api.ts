import { join } from "node:path";
import type { Command } from "commander";
import ts from "typescript";
import { SETTINGS } from "../../provider/backends/settings.js";
import type { Invocation } from "../../provider/cli/invocation.js";
import { createProgram } from "../../provider/cli/program.js";
import { root } from "../../tools/paths.js";

const dist = join(root, "dist");
export const ENTRIES = { mlsched: "index", "mlsched/core": "core", "mlsched/kubernetes": "kubernetes" };

/** What each entry point exports, and then every declaration of ours that those lead to, without comments. */
export function declarationsReport() {
  const fileOf = (name: string) => join(dist, "sdk", `${name}.d.ts`);
  const program = ts.createProgram(Object.values(ENTRIES).map(fileOf), { module: ts.ModuleKind.Node16, types: [] });
  const checker = program.getTypeChecker();
  const reached = new Set<ts.Node>();

  function reach(symbol: ts.Symbol | undefined) {
    const target = symbol && symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
    for (const declaration of target?.declarations ?? []) {
      const statement = ts.isVariableDeclaration(declaration) ? declaration.parent.parent : declaration;
      const isOurs =
        statement.parent && ts.isSourceFile(statement.parent) && statement.parent.fileName.startsWith(dist);
      if (!isOurs || ts.isImportDeclaration(statement) || reached.has(statement)) continue;
      reached.add(statement);
      visit(statement);
    }
  }
  function visit(node: ts.Node) {
    if (ts.isIdentifier(node)) reach(checker.getSymbolAtLocation(node));
    ts.forEachChild(node, visit);
  }

  const lists = Object.entries(ENTRIES).map(([entry, name]) => {
    const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(fileOf(name))!)!);
    exported.forEach(reach);
    return [`// ${entry}`, ...exported.map((symbol) => `//   ${symbol.name}`).sort()].join("\n");
  });
  const printer = ts.createPrinter({ removeComments: true });
  const printed = [...reached].map((node) => printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile()));
  return `${[...lists, ...printed.sort()].join("\n\n")}\n`;
}

function linesOf(command: Command, prefix: string): string[] {
  const name = `${prefix} ${command.name()}`;
  const choices = ({ argChoices }: { argChoices?: string[] }) => (argChoices ? ` (${argChoices.join(", ")})` : "");
  return [
    [
      name,
      ...command.registeredArguments.map((each) => (each.required ? `<${each.name()}>` : `[${each.name()}]`)),
    ].join(" "),
    ...command.options.map(
      (option) => `${name} ${option.flags}${choices(option)}${option.mandatory ? ", required" : ""}`,
    ),
    ...command.commands.flatMap((each) => linesOf(each, name)),
  ];
}

/** Every command, flag, config key and variable. */
export function interfaceReport() {
  const program = createProgram({} as Invocation);
  const settings = Object.entries(SETTINGS).map(([name, each]) =>
    `setting ${name}: ${each.pulumiKey} ${each.variable ?? ""}`.trim(),
  );
  return `${[...program.commands.flatMap((command) => linesOf(command, "mlsched")), ...settings].join("\n")}\n`;
}
