import { STATUS_CODES } from "node:http";
import { z } from "zod";
import { errorReply, type Reply, strictObject } from "./http.js";

const pattern = z.string().transform((source, context) => {
  try {
    return new RegExp(source);
  } catch (error) {
    context.addIssue({ code: "custom", message: (error as Error).message });
    return z.NEVER;
  }
});

const match = {
  method: z.string().toUpperCase().optional(),
  /** A regular expression that must match some part of the path. */
  path: pattern.optional(),
  /** How many matching requests succeed before the fault starts. */
  skip: z.int().min(0).default(0),
  times: z.union([z.int().min(1), z.literal("always")], 'expected a count or "always"').default(1),
};
const status = z.int().min(200).max(599);
const afterWrite = z.boolean().default(false);

export const faultSpec = z.discriminatedUnion("fault", [
  strictObject({
    ...match,
    fault: z.literal("status"),
    status,
    afterWrite,
    code: z.int().optional(),
    message: z.string().optional(),
    retryAfter: z.union([z.int().min(0), z.string().regex(/^[ -~]+$/)]).optional(),
    /** Sent in place of the error body. */
    body: z.string().optional(),
  }),
  strictObject({ ...match, fault: z.literal("html"), status: status.default(502), afterWrite }),
  strictObject({ ...match, fault: z.literal("hang"), afterWrite }),
  strictObject({ ...match, fault: z.literal("lost-reply"), afterWrite: z.boolean().default(true) }),
  strictObject({ ...match, fault: z.literal("empty-page") }),
]);

type InjectedFault = z.output<typeof faultSpec>;

/** The faults that a test has injected and that have not been used up, oldest first. */
export class Faults {
  #waiting: InjectedFault[] = [];

  add(fault: InjectedFault): void {
    this.#waiting.push(fault);
  }

  clear(): void {
    this.#waiting = [];
  }

  take(method: string, path: string): InjectedFault | undefined {
    for (const fault of this.#waiting) {
      if ((fault.method ?? method) !== method || fault.path?.test(path) === false) continue;
      if (fault.skip-- > 0) continue;
      if (fault.times !== "always" && --fault.times === 0) this.#waiting.splice(this.#waiting.indexOf(fault), 1);
      return fault;
    }
    return undefined;
  }
}

export function faultReply(fault: Extract<InjectedFault, { status: number }>): Reply {
  const phrase = STATUS_CODES[fault.status] ?? "Error";
  if (fault.fault === "html") {
    const body = `<!DOCTYPE html>\n<html><head><title>${fault.status} ${phrase}</title></head><body><h1>Proxy</h1></body></html>\n`;
    return { status: fault.status, headers: { "content-type": "text/html" }, body };
  }
  const reply = errorReply(fault.status, fault.message ?? phrase, fault.code);
  return {
    status: fault.status,
    headers: { ...reply.headers, ...(fault.retryAfter !== undefined && { "retry-after": String(fault.retryAfter) }) },
    body: fault.body ?? reply.body,
  };
}
