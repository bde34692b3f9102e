// The build replaces this module with a bundle that holds only the names, so users do not install tzdata.
import tzdata from "tzdata/timezone-data.json";

/** Intl cannot replace this list: it accepts offsets and any case, which the servers refuse, and it omits aliases. */
export const ZONE_NAMES: ReadonlySet<string> = new Set(Object.keys(tzdata.zones).filter((name) => name !== "Factory"));
