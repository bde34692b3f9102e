import { SETTINGS } from "../../backends/settings.js";
import { compact, isTree } from "../../model/unknown.js";
import { kubeconfigDigest } from "../plan.js";
import { type Props, SECRET_SIG, SIG_KEY, UNKNOWN_VALUE } from "../pulumi/wire.js";

// The engine marks each secret in what it sends to a plugin. The shared provider takes plain values and a list of paths.

/** Properties as the engine sends them, with their secrets marked. */
export type Values = Readonly<Record<string, unknown>>;

export function isSecret(value: unknown): value is { readonly value: unknown } {
  return isTree(value) && value[SIG_KEY] === SECRET_SIG;
}

export function asSecret(value: unknown): unknown {
  return isSecret(value) ? value : { [SIG_KEY]: SECRET_SIG, value };
}

function hasSecret(value: unknown): boolean {
  return isSecret(value) || (isTree(value) && Object.values(value).some(hasSecret));
}

export function plain(value: unknown): unknown {
  if (isSecret(value)) return plain(value.value);
  if (!isTree(value)) return value;
  if (Array.isArray(value)) return value.map(plain);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item)]));
}

export const isHidden = (key: string): boolean => key.startsWith("__");

/** A token or a kubeconfig is secret, whether or not the program says so. */
const isCredential = (key: string): boolean => "secret" in (SETTINGS[key as keyof typeof SETTINGS] ?? {});

/** The paths for `__secrets`. Each item of a plain list has its own path. */
function secretPaths(inputs: Values): string[] | undefined {
  const parts = Object.entries(inputs)
    .filter(([key]) => !isHidden(key) && !isCredential(key))
    .flatMap(([key, value]): [string, unknown][] =>
      Array.isArray(value) ? value.map((item, index) => [`${key}[${index}]`, item]) : [[key, value]],
    );
  const paths = parts.filter(([, value]) => hasSecret(value)).map(([path]) => path);
  return paths.length > 0 ? paths : undefined;
}

/** The inputs that a refresh has stored already list their secrets. */
export function declaredProps(urn: string, inputs: Values): Props {
  const props = plain(inputs) as Props;
  return compact({ ...props, __urn: urn, __secrets: (props.__secrets ?? secretPaths(inputs))?.toSorted() });
}

/** The outputs of a stored resource, which the dynamic provider may have written. */
export function storedProps(urn: string, outputs: Values): Props {
  const props = plain(outputs) as Props;
  return compact({ ...props, __urn: urn, __secrets: props.__secrets?.toSorted() });
}

/** Marks the credentials, and each property that has a path in `secrets`. */
export function withSecrets(values: Values, secrets: Props["__secrets"] = []): Values {
  const keys = secrets.map((path) => path.split("[")[0]);
  const given = Object.entries(values).filter(([, value]) => value !== undefined && value !== null);
  return Object.fromEntries(
    given.map(([key, value]) => [key, keys.includes(key) || isCredential(key) ? asSecret(value) : value]),
  );
}

/** The inputs to store. A plugin cannot tell whether two unknown kubeconfigs are equal, so each gets its resource's name. */
export function checkedInputs(name: string, inputs: Values): Values {
  const kubeconfig = plain(inputs.kubeconfig) ?? undefined;
  const digest = kubeconfig === UNKNOWN_VALUE ? kubeconfig : kubeconfigDigest(String(kubeconfig));
  return withSecrets({ ...inputs, __kubeconfigId: kubeconfig === undefined ? undefined : [`of ${name}`, digest] });
}
