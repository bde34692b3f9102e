import { IANAZone } from "luxon";
import { Fault } from "./diagnostic.js";
import { LIMITS, tooLong } from "./limits.js";
import { memo } from "./memo.js";
import { nearest, quote } from "./text.js";
import { ZONE_NAMES } from "./tzdata.js";

export const DEFAULT_ZONE = "UTC";

/** The version of the time zone rules that this Node.js uses. */
export const TZDATA_VERSION: string = process.versions.tz ?? "unknown";

const ABBREVIATIONS: readonly [RegExp, string][] = [
  [/^(Z|UT)$/, "UTC"],
  [/^(CEST|ME[S]?Z)$/, "Europe/Berlin"],
  [/^EEST$/, "Europe/Athens"],
  [/^BST$/, "Europe/London"],
  [/^(ED?T|EASTERN)$/, "America/New_York"],
  [/^(C[DS]?T|CENTRAL)$/, "America/Chicago"],
  [/^(MD?T|MOUNTAIN)$/, "America/Denver"],
  [/^(P[DS]?T|PACIFIC)$/, "America/Los_Angeles"],
  [/^IST$/, "Asia/Kolkata"],
  [/^JST$/, "Asia/Tokyo"],
  [/^AE[DS]T$/, "Australia/Sydney"],
];

function suggestZone(given: string): string {
  const offset = /^(?:UTC|GMT)? ?([+-])(\d\d?)(?::?00)?$/i.exec(given);
  // The signs of the Etc zones are the reverse of the usual ones.
  const fixed = offset && `Etc/GMT${offset[1] === "+" ? "-" : "+"}${Number(offset[2])}`;
  if (fixed && ZONE_NAMES.has(fixed)) return `Write your region's zone, or ${quote(fixed)} for that offset all year.`;

  const city = `/${given.replaceAll(" ", "_").toLowerCase()}`;
  const likely =
    ABBREVIATIONS.find(([pattern]) => pattern.test(given.toUpperCase()))?.[1] ??
    [...ZONE_NAMES].find((name) => `/${name.toLowerCase()}` === city) ??
    [...ZONE_NAMES].find((name) => name.toLowerCase().endsWith(city)) ??
    (given.length > 4 ? nearest(given, ZONE_NAMES) : undefined);
  return likely ? `Did you mean ${quote(likely)}?` : 'Write a name such as "Europe/Berlin" or "UTC".';
}

function check(text: string): string | Fault {
  const name = text.trim();
  if (!ZONE_NAMES.has(name)) {
    return new Fault(
      "unknown-zone",
      "This is not an IANA time zone name. Names are case-sensitive.",
      suggestZone(name),
    );
  }
  if (IANAZone.create(name).isValid) return name;
  return new Fault(
    "unknown-zone",
    `This Node.js has the time zone rules ${TZDATA_VERSION}, which do not include this zone.`,
    "Upgrade Node.js.",
  );
}

const checked = memo<string | Fault>();

/** The name to send to a server. */
export function parseZoneName(text: string): string | Fault {
  return tooLong(text, LIMITS.textLength) ?? checked(text, check);
}

const canonicalNames = memo<string>();

/** Equal for two names of one zone, such as Europe/Kyiv and Europe/Kiev. Use it to compare zones, never to send one. */
export function zoneMeaning(text: string): string {
  const name = parseZoneName(text);
  if (name instanceof Fault) return text;
  return canonicalNames(name, (timeZone) => new Intl.DateTimeFormat("en-US", { timeZone }).resolvedOptions().timeZone);
}

const MISREAD_BY_SERVERS = [
  "Africa/Cairo",
  "America/Havana",
  "America/Santiago",
  "Antarctica/Troll",
  "Asia/Beirut",
  "Atlantic/Azores",
  "Australia/Lord_Howe",
  "Pacific/Chatham",
];
const RULES_RECENTLY_CHANGED = [
  "Africa/Casablanca",
  "Africa/El_Aaiun",
  "America/Edmonton",
  "America/Inuvik",
  "America/Vancouver",
  "America/Winnipeg",
  "Europe/Chisinau",
];

/** A warning for a zone in which a server may open or close a window at the wrong time. */
export function zoneCaution(name: string): Fault | undefined {
  const zone = zoneMeaning(name);
  if (MISREAD_BY_SERVERS.includes(zone)) {
    return new Fault(
      "unreliable-zone",
      "The servers' cron library can miss a window's start or end, or run it at the wrong time, when this zone's clocks change.",
      "Check the schedule on those days, or write a fixed-offset zone.",
    );
  }
  if (RULES_RECENTLY_CHANGED.includes(zone)) {
    return new Fault(
      "unreliable-zone",
      `This zone's rules changed in 2026, so a server's times may differ by an hour from the times shown here (zone rules ${TZDATA_VERSION}).`,
      "Keep the server and Node.js up to date, or write a fixed-offset zone.",
    );
  }
  return undefined;
}
