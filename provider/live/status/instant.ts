import { DateTime } from "luxon";
import { Fault } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";

const FORM = /^2\d{3}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(?<offset>Z|[+-]\d\d(:?\d\d)?)?)?$/;
const EXAMPLE = 'Write it like "2027-01-04 09:00" or "2027-01-04T09:00+01:00".';

/** A date, or a date and a time. With no offset, it is on the clocks of `zone`. */
export function parseInstant(given: string, zone: string): Date | Fault {
  const text = given
    .trim()
    .toUpperCase()
    .replace(/ +/, "T")
    .replace(/T(?=\d:)/, "T0");
  const form = FORM.exec(text);
  const time = DateTime.fromISO(text, { zone });
  if (!form || !time.isValid) return new Fault("bad-time", "It is not a date and a time.", EXAMPLE);
  if (!form[1] || form.groups?.offset) return time.toJSDate();

  // Luxon moves a skipped time forwards, and picks one of a repeated pair.
  if (time.setZone("UTC", { keepLocalTime: true }).toMillis() !== DateTime.fromISO(text, { zone: "UTC" }).toMillis()) {
    return new Fault("bad-time", `The clocks in ${zone} skip it.`, "Write a time before or after the change.");
  }
  const readings = time.getPossibleOffsets().map((each) => quote(each.toFormat("yyyy-MM-dd'T'HH:mmZZ")));
  if (readings.length === 1) return time.toJSDate();
  return new Fault("bad-time", `The clocks in ${zone} show it twice.`, `Write ${readings.join(" or ")}.`);
}
