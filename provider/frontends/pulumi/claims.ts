// The claim file of one Pulumi run. The program and every provider process get the address of the run's engine, so the
// file is named after that. A later run can get the same port, so the name also says what is listening there.

import { readFileSync, readlinkSync } from "node:fs";
import { homedir, hostname } from "node:os";
import { join } from "node:path";
import { Failure } from "../../core/diagnostic.js";
import {
  ClaimFile,
  type ClaimLog,
  claimsInMemory,
  digest,
  removeOldClaimFiles,
  unlessFileError,
} from "../../lifecycle/claim-file.js";
import { Claims } from "../../lifecycle/claims.js";
import { ownerIdOf, parseState, resolvedKey } from "../../lifecycle/state.js";
import { locationKey } from "../../model/compare.js";
import type { Kind } from "../../model/kinds.js";
import { parseLocation } from "../../model/parse.js";
import type { Location } from "../../model/spec.js";
import { PLATFORMS } from "../../platforms/index.js";
import { engineArguments, orEmpty, outputOf } from "../engine-process.js";

// The claims of a Pulumi program. With `--target` or `--exclude`, the engine does not show the other resources to a
// provider. So the program claims their parents itself. Most deletes start only after the program has ended.

export class ProgramClaims {
  private readonly claims: Claims;

  constructor(engineAddress: string) {
    this.claims = new Claims(claimsOfEngine(engineAddress));
  }

  /** `given` has only the inputs that say where the resource is. */
  claimInputs(urn: string, kind: Kind, given: object): void {
    const { location, diagnostics } = parseLocation(kind, given, PLATFORMS);
    if (diagnostics.length === 0) this.claims.declareInProgram(urn, locationKey(kind, location as Location));
  }

  /** A resource that is not created yet has no state, and the provider reports a state that cannot be read. */
  claimState(urn: string, kind: Kind, text: unknown): void {
    try {
      const state = parseState(text);
      this.claims.bindInProgram(urn, resolvedKey(kind, state.server, state.parent.id), ownerIdOf(state));
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
    }
  }
}

/** The engine's address, among the arguments that it starts a provider with. */
export function engineAddressIn(argv: readonly string[]): string | undefined {
  return argv.findLast((argument) => /^127\.0\.0\.1:\d+$/.test(argument));
}

/** Whether the engine leaves some of the program's resources out of this run. A destroy is not about the program. */
export function isTargetedUp(args: readonly string[] = engineArguments()): boolean {
  // A command line that cannot be read may have any flag.
  if (args.length === 0) return true;
  const isTargeted = args.some((argument) =>
    /^(-[a-z]*t($|=|urn:|\*)|--(target|target-replace|exclude)($|=))/.test(argument),
  );
  return isTargeted && args.some((argument) => argument === "up" || argument === "update");
}

/**
 * A number for each port that is listening on 127.0.0.1: the inode of its socket on Linux, and elsewhere the id of its
 * process. The process tree would not do, because the engine is the child of an inline program.
 */
function listeners(): Map<number, string> {
  const inTable = (read: () => string, row: RegExp, radix = 10): Map<number, string> => {
    const rows = [...orEmpty(read).matchAll(row)].map(({ groups }) => groups as { port: string; id: string });
    return new Map(rows.map(({ port, id }) => [Number.parseInt(port, radix), id]));
  };
  switch (process.platform) {
    case "linux":
      return inTable(
        () => readFileSync("/proc/net/tcp", "utf8"),
        /0100007F:(?<port>\w{4}) \S+ 0A(?: +\S+){5} +(?<id>\d+)/g,
        16,
      );
    case "win32":
      return inTable(
        () => outputOf("netstat", "-ano", "-p", "tcp"),
        /127\.0\.0\.1:(?<port>\d+) +0\.0\.0\.0:0 .* (?<id>\d+)/g,
      );
    default:
      return inTable(
        () => outputOf("lsof", "-nP", "-iTCP@127.0.0.1", "-sTCP:LISTEN"),
        /^\S+ +(?<id>\d+) .*127\.0\.0\.1:(?<port>\d+) /gm,
      );
  }
}

/** Containers and machines can share a PULUMI_HOME, and each of them has its own ports. */
function networkId(): string {
  const parts = [
    hostname(),
    orEmpty(() => readFileSync("/proc/sys/kernel/random/boot_id", "utf8")),
    orEmpty(() => readlinkSync("/proc/self/ns/net")),
  ];
  return digest(parts.join()).slice(0, 12);
}

/**
 * The claims of the run whose engine has this address. Two releases can be part of one run, so the file's folder and
 * name never change. With no address, or a PULUMI_HOME that cannot be written, the process keeps its claims to itself.
 */
export function claimsOfEngine(address: string | undefined, env: NodeJS.ProcessEnv = process.env): ClaimLog {
  if (address === undefined) return claimsInMemory();
  const folder = join(env.PULUMI_HOME || join(homedir(), ".pulumi"), "mlsched", "claims");
  const [network, atStart] = [networkId(), listeners()];
  const nameFor = (port: number, table: Map<number, string>): string =>
    `${network}-${port}-${table.get(port) ?? "unknown"}.jsonl`;
  // A run that started after `atStart` is not in that table. So each file is checked against one that is read later.
  let later: Map<number, string> | undefined;
  const hasEnded = (name: string): boolean => {
    const [prefix, port] = name.split("-");
    if (prefix !== network || name === nameFor(Number(port), atStart)) return false;
    later ??= listeners();
    return name !== nameFor(Number(port), later);
  };

  const log = unlessFileError(() => new ClaimFile(join(folder, nameFor(Number(address.split(":").at(-1)), atStart))));
  unlessFileError(() => removeOldClaimFiles(folder, hasEnded));
  return log ?? claimsInMemory();
}
