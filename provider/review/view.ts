import { DateTime } from "luxon";
import { formatClock } from "../core/days.js";
import { clip, shift } from "../core/spans.js";
import { DAY, dateOf, horizonFrom, type Minute, minuteOf, modulo, type Span } from "../core/time.js";
import { type Zone, zoneOf } from "../core/zone.js";
import type { Week } from "../reports/review-json.js";

export interface ViewOptions {
  readonly now: Date;
  /** An IANA name. UTC by default. */
  readonly timezone?: string;
  /** Any time on the first day of the week to show. By default that is the coming Monday, or today if it is one. */
  readonly from?: Date;
}

/** The times that a report looks at, on the viewer's clock. */
export class View {
  readonly zone: Zone;
  readonly horizon: Span;
  readonly week: Span;
  private readonly midnights: readonly Minute[];

  constructor({ now, timezone, from }: ViewOptions) {
    this.zone = zoneOf(timezone);
    this.horizon = horizonFrom(minuteOf(now));
    const given = DateTime.fromJSDate(from ?? now, { zone: this.zone.name });
    const first = from ? 0 : modulo(1 - given.weekday, 7);
    const midnight = (days: number): Minute => minuteOf(given.plus({ days }).startOf("day").toJSDate());
    this.midnights = Array.from({ length: 8 }, (_, day) => midnight(first + day));
    this.week = { from: midnight(first), to: midnight(first + 7) };
  }

  wall(minute: Minute): Minute {
    return minute + this.zone.stretchAt(minute).offset;
  }

  instant(minute: Minute): string {
    const { offset } = this.zone.stretchAt(minute);
    const zone = offset === 0 ? "Z" : (offset < 0 ? "-" : "+") + formatClock(Math.abs(offset));
    return (
      dateOf(minute + offset)
        .toISOString()
        .slice(0, 19) + zone
    );
  }

  /** The parts that are in the week, in minutes from its start. */
  inWeek(spans: readonly Span[]): Span[] {
    return shift(clip(spans, this.week), -this.week.from);
  }

  describeWeek(): Week {
    const days = this.midnights.slice(0, 7).map((from, day) => ({
      date: this.instant(from).slice(0, 10),
      from: from - this.week.from,
      to: (this.midnights[day + 1] ?? from + DAY) - this.week.from,
    }));
    return { from: this.instant(this.week.from), to: this.instant(this.week.to), days };
  }
}
