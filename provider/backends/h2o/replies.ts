import { z } from "zod";
import { Failure } from "../../core/diagnostic.js";
import { formatDuration } from "../../core/duration.js";
import { printable, quote } from "../../core/text.js";
import { header, jsonOf, type Reply, retryAfterSeconds } from "../requests/reply.js";
import { describe } from "../requests/requests.js";
import type { Call } from "./transport.js";

const LONGEST_MESSAGE = 1000;
const MOST_PAGES = 10_000;
const MOST_EMPTY_PAGES = 100;

/** In protobuf's JSON, a field that is absent or null has its zero value. */
export function orZero<Value>(schema: z.ZodType<Value>, zero: Value): z.ZodType<Value> {
  return schema.nullish().transform((value) => value ?? zero);
}

export const text: z.ZodType<string> = orZero(z.string(), "");
export const flag: z.ZodType<boolean> = orZero(z.boolean(), false);
export const optionalText: z.ZodType<string | undefined> = text.transform((value) => value || undefined);

const errorBody = z.object({ code: z.int(), message: text });

/** The gRPC codes that change what happens next. */
const NOT_FOUND = 5;
export const FAILED_PRECONDITION = 9;

/** A reply, with the call that it answers. */
export class Answer {
  /** Absent when the reply is a success, or is not from H2O's gateway. */
  readonly error?: z.output<typeof errorBody>;
  readonly json: unknown;

  constructor(
    readonly call: Call,
    readonly reply: Reply,
  ) {
    this.json = jsonOf(reply);
    this.error = this.ok ? undefined : errorBody.safeParse(this.json).data;
  }

  get ok(): boolean {
    return this.reply.status >= 200 && this.reply.status < 300;
  }

  /** Only H2O's own word counts: a proxy's 404 says nothing about what exists. */
  get notFound(): boolean {
    return this.reply.status === 404 && this.error?.code === NOT_FOUND;
  }

  /** H2O's words and what they answer, as whole sentences. */
  get details(): string {
    const { call, reply, error } = this;
    const ids = ["x-request-id", "x-correlation-id", "grpc-metadata-x-request-id"].map((name) => header(reply, name));
    const id = ids.find(Boolean) ?? call.headers?.["x-request-id"];
    const said = error?.message ? `It said: "${printable(error.message.slice(0, LONGEST_MESSAGE))}". ` : "";
    return `${said}${describe(call)} gave HTTP ${reply.status}${id ? ` (request ${quote(id)})` : ""}.`;
  }

  /** The body of a success. Anything else is thrown as the failure that its status stands for. */
  parse<Value>(schema: z.ZodType<Value>): Value {
    if (!this.ok || this.json === undefined) throw this.#failure();
    const { data, error } = schema.safeParse(this.json);
    if (!error) return data;
    // Places only: a value could be a passphrase.
    const places = error.issues.slice(0, 3).map(({ path }) => printable(z.core.toDotPath(path)) || "the top");
    throw new Failure(
      "bad-reply",
      `H2O's reply has an unexpected shape at ${places.join(", ")}. ${this.details}`,
      "Check that the address is that of H2O AI Cloud, and that mlsched is up to date.",
    );
  }

  #failure(): Failure {
    const { reply, details } = this;
    const { status } = reply;
    if (status === 429) {
      const wait = retryAfterSeconds(reply);
      const fix = `Try again ${wait ? `in ${formatDuration(wait)}` : "later"}.`;
      return new Failure("rate-limited", `H2O is limiting requests. ${details}`, fix);
    }
    if (!this.error) {
      const kind = reply.text.trimStart().startsWith("<") ? "an HTML page" : "not in the form of H2O's API";
      const problem = `The reply is ${kind}, so it most likely comes from a proxy or a sign-in page. ${details}`;
      return new Failure("bad-reply", problem, "Check the address, the VPN and any proxy, and try again.");
    }
    if (status === 409) {
      return new Failure(
        "busy",
        `H2O is busy with another change. ${details}`,
        "Try again when the rollout has ended.",
      );
    }
    if (status === 404 || status === 405 || status === 501) return unsupported(this);
    if (status >= 500) {
      const fix = "Try again. If it goes on, give this message to H2O's administrator.";
      return new Failure("server-error", `H2O failed. ${details}`, fix);
    }
    return new Failure("refused", `H2O refused the request. ${details}`, "Change what it names, and try again.");
  }
}

export const UPGRADE_FIX = "Ask H2O's administrator for a release of MLOps that has schedules.";

function unsupported({ details }: Answer): Failure {
  return new Failure("unsupported", `Scheduling is not supported by this H2O server. ${details}`, UPGRADE_FIX);
}

export interface Page<Item> {
  readonly items: readonly Item[];
  readonly nextPageToken: string;
}

export function pageOf<Item>(key: string, item: z.ZodType<Item>): z.ZodType<Page<Item>> {
  return z
    .object({ [key]: orZero(z.array(item), []), nextPageToken: text })
    .transform((page) => ({ items: page[key] as Item[], nextPageToken: page.nextPageToken as string }));
}

/** Only a missing token ends a list: an empty page does not. An item that shifts between pages is given once. */
export async function allPages<Item extends { readonly id: string }>(
  noun: string,
  fetchPage: (query: Record<string, string>) => Promise<Page<Item>>,
): Promise<Item[]> {
  const byId = new Map<string, Item>();
  let query = {};
  for (let pages = 0, idle = 0; pages < MOST_PAGES && idle < MOST_EMPTY_PAGES; pages++) {
    const before = byId.size;
    const { items, nextPageToken } = await fetchPage(query);
    for (const item of items) byId.set(item.id, item);
    if (nextPageToken === "") return [...byId.values()];
    idle = byId.size > before ? 0 : idle + 1;
    query = { pageToken: nextPageToken };
  }
  const fix = "Try again. If it goes on, tell H2O's administrator.";
  throw new Failure("bad-reply", `H2O's list of ${noun} does not end.`, fix);
}

export function urlOf(address: string, query: Record<string, string> = {}): URL {
  const url = new URL(address);
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  return url;
}
