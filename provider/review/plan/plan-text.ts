import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import type { Readable } from "node:stream";
import { getSystemErrorMap } from "node:util";
import { Failure } from "../../core/diagnostic.js";
import { LIMITS } from "../../core/limits.js";
import { HOW_TO_PLAN } from "./parse.js";

function refuseSize(bytes: number, source: string): void {
  if (bytes <= LIMITS.planBytes) return;
  const problem = `${source} is over the limit of ${LIMITS.planBytes / 1e6} MB for a plan.`;
  throw new Failure("plan-too-large", problem, "Keep the schedules in a stack of their own.");
}

export async function streamText(stream: Readable, source: string): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream) {
    bytes += chunk.length;
    refuseSize(bytes, source);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

export async function fileText(file: string, source: string): Promise<string> {
  try {
    refuseSize((await stat(file)).size, source);
    return await streamText(createReadStream(file, { highWaterMark: 2 ** 20 }), source);
  } catch (error) {
    const [, cause] = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0) ?? [];
    throw cause ? new Failure("not-a-plan", `${source} cannot be read: ${cause}.`, HOW_TO_PLAN) : error;
  }
}
