import { IANAZone } from "luxon";
import tzdata from "tzdata/timezone-data.json";
import { Fault } from "./diagnostic.js";
import { LIMITS, tooLong } from "./limits.js";
import { memo } from "./memo.js";
import { nearest, quote } from "./text.js";

export const DEFAULT_ZONE = "UTC";

/** The version of the zone rules that every time here is worked out with. */
export const TZDATA_VERSION: string = process.versions.tz ?? "unknown";

// Intl is no allow-list: it takes any case and offsets, which the servers refuse, and does not list aliases.
const NAMES: ReadonlySet<string> = new Set(Object.keys(tzdata.zones).filter((name) => name !== "Factory"));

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

function advice(given: string): string {
  const offset = /^(?:UTC|GMT)? ?([+-])(\d\d?)(?::?00)?$/i.exec(given);
  // The signs of the Etc zones are the reverse of the usual ones.
  const fixed = offset && `Etc/GMT${offset[1] === "+" ? "-" : "+"}${Number(offset[2])}`;
  if (fixed && NAMES.has(fixed)) return `Write your region's zone, or ${quote(fixed)} for that offset all year.`;

  const city = `/${given.replaceAll(" ", "_").toLowerCase()}`;
  const likely =
    ABBREVIATIONS.find(([pattern]) => pattern.test(given.toUpperCase()))?.[1] ??
    [...NAMES].find((name) => `/${name.toLowerCase()}` === city) ??
    [...NAMES].find((name) => name.toLowerCase().endsWith(city)) ??
    (given.length > 4 ? nearest(given, NAMES) : undefined);
  return likely ? `Did you mean ${quote(likely)}?` : 'Write a name such as "Europe/Berlin" or "UTC".';
}

function check(text: string): string | Fault {
  const name = text.trim();
  if (!NAMES.has(name)) {
    return new Fault("unknown-zone", "This is not an IANA time zone name. Names are case-sensitive.", advice(name));
  }
  if (IANAZone.create(name).isValid) return name;
  return new Fault(
    "unknown-zone",
    `This Node.js has zone rules ${TZDATA_VERSION}, which lack that zone.`,
    "Upgrade Node.js.",
  );
}

const checked = memo<string | Fault>();

/** The name to send to a server. */
export function parseZoneName(text: string): string | Fault {
  return tooLong(text, LIMITS.textLength) ?? checked(text, check);
}

const meanings = memo<string>();

/** The same for two names of one zone, such as Europe/Kyiv and Europe/Kiev. For comparing only, never for sending. */
export function zoneMeaning(text: string): string {
  const name = parseZoneName(text);
  if (name instanceof Fault) return text;
  return meanings(name, (timeZone) => new Intl.DateTimeFormat("en-US", { timeZone }).resolvedOptions().timeZone);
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

/** Why a server may not keep a window's times in this zone, if there is a known reason. */
export function zoneCaution(name: string): Fault | undefined {
  const zone = zoneMeaning(name);
  if (MISREAD_BY_SERVERS.includes(zone)) {
    return new Fault(
      "unreliable-zone",
      "The servers' cron library can skip or misplace a fire around this zone's clock changes.",
      "Check the schedule on those days, or write a fixed-offset zone.",
    );
  }
  if (RULES_RECENTLY_CHANGED.includes(zone)) {
    return new Fault(
      "unreliable-zone",
      `This zone's rules changed in 2026, so a server may be an hour away from the rules used here (${TZDATA_VERSION}).`,
      "Keep both up to date, or write a fixed-offset zone.",
    );
  }
  return undefined;
}
