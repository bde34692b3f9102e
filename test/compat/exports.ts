import { join } from "node:path";
import ts from "typescript";
import { root } from "../../tools/paths.js";
import { ENTRIES } from "./public-api.js";

/** Types that only mlsched makes values of. A program makes the values of the other types. */
const RESULTS = /^(Applied|Get.*Result$|SchedulePreset$|Status$)/;

/**
 * What a program could do with the declarations `old`, and cannot do with the built package. The comments at the top
 * of `old` list the exports of each entry point.
 */
export function brokenExports(old: string): string[] {
  const oldFile = join(root, "dist/released.ts");
  const fileOf = (entry: string) => join(root, "dist/sdk", `${ENTRIES[entry]}.d.ts`);
  const options = { module: ts.ModuleKind.Node16, strict: true, types: [] };
  const host = ts.createCompilerHost(options);
  const { readFile } = host;
  host.readFile = (file) => (file === oldFile ? old : readFile(file));
  const program = ts.createProgram([oldFile, ...Object.keys(ENTRIES).map(fileOf)], options, host);
  const checker = program.getTypeChecker();

  // A name that does not resolve would have the type `any`, which fits everything.
  const errors = program.getSemanticDiagnostics(program.getSourceFile(oldFile));
  if (errors.length > 0) throw new Error(ts.formatDiagnostics(errors, host));

  function exported(file: string, name: string) {
    const symbol = checker.tryGetMemberInModuleExports(
      name,
      checker.getSymbolAtLocation(program.getSourceFile(file)!)!,
    );
    return symbol && symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  }

  const isOurs = ({ declarations }: ts.Symbol) =>
    !declarations?.some((each) => each.getSourceFile().fileName.includes("/node_modules/"));

  /** The path of each field. A type that loses an optional field is still assignable, but refuses that field. */
  function fieldsOf(type: ts.Type, path = ""): string[] {
    if (type.isUnion()) return type.types.flatMap((each) => fieldsOf(each, path));
    if (!(type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection))) return [];
    const item = type.getNumberIndexType() ?? type.getStringIndexType();
    const parameters = type.getCallSignatures().flatMap(({ parameters }) => parameters);
    const fields = type.getProperties().filter(isOurs);
    return [
      ...(item ? fieldsOf(item, `${path}[]`) : []),
      ...parameters.flatMap((each, index) => fieldsOf(checker.getTypeOfSymbol(each), `${path}(${index})`)),
      ...fields.flatMap((field) => {
        const value = checker.getNonNullableType(checker.getTypeOfSymbol(field));
        const name = `${path}.${field.name}`;
        return value.flags & ts.TypeFlags.Never || name.endsWith(".prototype") ? [] : [name, ...fieldsOf(value, name)];
      }),
    ];
  }

  function problemsOf(entry: string, name: string): string[] {
    const [before, after] = [exported(oldFile, name)!, exported(fileOf(entry), name)];
    if (!after) return ["is not exported"];
    const isValue = before.flags & ts.SymbolFlags.Value;
    const typeOf = isValue ? checker.getTypeOfSymbol : checker.getDeclaredTypeOfSymbol;
    const [was, is] = [typeOf(before), typeOf(after)];
    const fits =
      isValue || RESULTS.test(name) ? checker.isTypeAssignableTo(is, was) : checker.isTypeAssignableTo(was, is);
    const kept = new Set(fieldsOf(is));
    const lost = [...new Set(fieldsOf(was))].filter((field) => !kept.has(field));
    return [...(fits ? [] : ["has an incompatible type"]), ...lost.map((field) => `lost ${field}`)];
  }

  return [...old.matchAll(/^\/\/ (\S+)\n((?:\/\/ {3}\w+\n)+)/gm)].flatMap(([, entry, names]) =>
    names!.match(/\w+/g)!.flatMap((name) => problemsOf(entry!, name).map((problem) => `${entry}: ${name} ${problem}`)),
  );
}
