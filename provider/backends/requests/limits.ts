import { Fault } from "../../core/diagnostic.js";
import { parseDuration } from "../../core/duration.js";
import { badSetting, type Connection, setting } from "../settings.js";

export const MAX_IN_FLIGHT = 16;
/** A server that asks for a longer wait is not tried again. */
export const LONGEST_RETRY_AFTER_SECONDS = 60;
const MOST_RETRIES = 20;
const LONGEST_TIMEOUT_SECONDS = 3600;

export function timeoutSeconds(connection: Connection): number {
  const seconds = parseDuration(setting(connection, "requestTimeout") ?? "60s");
  if (seconds instanceof Fault || seconds < 1 || seconds > LONGEST_TIMEOUT_SECONDS) {
    throw badSetting(connection, "requestTimeout", 'a duration from "1s" to "1h", such as "90s"');
  }
  return seconds;
}

export function maxRetries(connection: Connection): number {
  const text = setting(connection, "maxRetries") ?? "3";
  if (/^\d+$/.test(text) && Number(text) <= MOST_RETRIES) return Number(text);
  throw badSetting(connection, "maxRetries", `a whole number from 0 to ${MOST_RETRIES}`);
}
