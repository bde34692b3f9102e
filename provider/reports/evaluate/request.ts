import { z } from "zod";
import { Failure, formatPath, type Path } from "../../core/diagnostic.js";
import { parseJson } from "../../core/text.js";

// What `pulumi_mlsched.testing` asks of `mlsched evaluate`.

export const EVALUATE_VERSION = 1;

/** As Pulumi sends them to a plugin, with their secret and unknown values marked. */
const values = z.record(z.string(), z.unknown());

const count = z.int().min(0);

const program = {
  /** `provider` is the name of an explicit provider. */
  resources: z.array(
    z.strictObject({ type: z.string(), name: z.string(), inputs: values, provider: z.string().optional() }),
  ),
  /** What only a server knows, by any of the names in `Subject.names`. */
  deployments: z.record(z.string(), z.strictObject({ replicas: count.optional(), gpus: count.optional() })),
  endpoints: z.record(z.string(), z.strictObject({ defaultTarget: z.string().trim().min(1).nullable() })),
};

const version = z.literal(EVALUATE_VERSION);
/** Minutes since 1970, up to the year 3000. */
const minute = z.int().min(0).max(542_000_000);

const requestSchema = z.discriminatedUnion("ask", [
  z.strictObject({ version, ask: z.literal("call"), token: z.string(), inputs: values, now: minute }),
  z.strictObject({ version, ask: z.literal("subjects"), ...program }),
  z.strictObject({ version, ask: z.enum(["timelines", "findings"]), ...program, from: minute }),
]);

export type Request = z.infer<typeof requestSchema>;
export type Program = z.infer<z.ZodObject<typeof program>>;

export function parseRequest(text: string): Request {
  const { data, error } = requestSchema.safeParse(parseJson(text));
  if (data) return data;
  const problems = error.issues.map(({ path, message }) => `${formatPath(path as Path) || "The input"}: ${message}.`);
  throw new Failure("bad-request", problems.join(" "), `Send a request of version ${EVALUATE_VERSION}.`);
}
