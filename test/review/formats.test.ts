import { stripVTControlCharacters as withoutColor } from "node:util";
import stringWidth from "string-width";
import { describe, expect, test } from "vitest";
import { markdownText } from "../../provider/reports/formats/escape.js";
import { render } from "../../provider/reports/formats/index.js";
import { compare, review } from "../../provider/review/review.js";
import { BERLIN, busyPlan, count, FACTS, HOSTILE, largeFleet, NOW, planOf, reviewOf, scaling } from "./fleets.js";

const options = { now: NOW, timezone: BERLIN, gpuHourPrice: 2.5, currency: "$" };
const busy = review(busyPlan(), options);
const hostile = review({ ...busyPlan((name) => `${HOSTILE}${name}`), notices: [HOSTILE] }, options);
const FORMATS = ["text", "markdown", "html", "svg"] as const;
const plain = (report = busy, width = 100) => render(report, "text", { width, color: false });
const lastLine = (text: string) => text.trimEnd().split("\n").at(-1);

describe("text", () => {
  test("a figure's note that does not fit stands under its row, further in", () => {
    expect(plain(busy, 80)).toMatch(/\n {3}GPU cost .*\n {5}at \$2.50 a GPU-hour/);
  });

  test("draws the week before and after, with what differs and what goes wrong", () => {
    expect(plain()).toContain(`
  Before           Mon 04   Tue 05   Wed 06   Thu 07   Fri 08   Sat 09   Sun 10
   day            │   ━━━  │   ━━━  │   ━━━  │   ━━━  │   ━━━  │        │        │
   traffic        │AAABBBAA│AAABBBAA│AAABBBAA│AAABBBAA│AAABBBAA│AAAAAAAA│AAAAAAAA│
  After
   trial          │        │        │    ━   │        │        │        │        │
   day            │   ━━━  │   ━━━  │   ━┄━  │   ━━━  │   ━━━  │        │        │
   late           │        │        │        │        │     ━━━│        │        │
   overlap        │        │        │    =   │        │        │        │        │
   traffic        │AAABBBAA│AAABBBAA│AAABCBAA│AAABBBAA│AAABBBBA│AAAAAAAA│AAAAAAAA│
  differs         │        │        │    ^   │        │     ^^^│        │        │
  routes-to-zero  │        │        │        │        │      XX│        │        │
  A scorer-cpu   B scorer-gpu   C canary   ┄ open, but another window wins
`);
  });

  test.each([40, 60, 80, 120, 200])("fits %i columns, and colour changes nothing else", (width) => {
    for (const report of [busy, hostile]) {
      const colored = render(report, "text", { width, color: true });
      expect(colored).toContain("\u001b[31m");
      expect(withoutColor(colored)).toBe(plain(report, width));
      expect(
        plain(report, width)
          .split("\n")
          .filter((line) => stringWidth(line) > width),
      ).toEqual([]);
    }
  });

  test("keeps a chart's columns when names have wide characters", () => {
    const report = review(
      busyPlan((name) => `模型${name}`),
      options,
    );
    const rows = plain(report)
      .split("\n\n")[2]!
      .split("\n")
      .filter((line) => line.includes("│"));
    expect(rows.length).toBeGreaterThan(5);
    expect(new Set(rows.map((row) => stringWidth(row))).size).toBe(1);
  });

  test("marks a difference of one minute", () => {
    const until = (time: string) => [scaling("gpu", [count("w", `wed 09:00 ${time}`, 4)])];
    const text = plain(reviewOf(until("12:00"), until("12:01")));
    expect(text).toMatch(/differs +│ +│ +│ {4}\^ {3}│/);
    expect(text.match(/▄▄▄█+▄+/g)).toEqual(["▄▄▄█▄▄▄▄", "▄▄▄██▄▄▄"]);
  });

  test("gives close counts different heights", () => {
    const text = plain(
      reviewOf([], [scaling("gpu", [count("a", "mon 06:00 18:00", 99), count("b", "tue 06:00 18:00", 100)])]),
    );
    expect(text).toMatch(/▇ 99 replicas.*█ 100 replicas/);
  });

  test("calls nothing clean that was not checked", () => {
    const fleet = [scaling("gpu", [count("w", "mon 06:00 18:00", 3)])];
    expect(lastLine(plain(reviewOf(fleet, fleet)))).toBe("no changes, no findings");
    expect(lastLine(plain(reviewOf(fleet, fleet, {})))).toBe(
      "no changes in what was checked, no findings in what was checked, 1 not checked",
    );
    expect(lastLine(plain(review({ ...planOf([], fleet), partial: true }, options)))).toBe(
      "1 change, no findings in what was checked, partial plan",
    );
    expect(lastLine(plain(compare(planOf([], fleet), options)))).toBe("1 difference");
  });
});

describe("Markdown", () => {
  test("leads with the verdict, and has the figures, the findings and the charts", () => {
    const markdown = render(busy, "markdown");
    expect(markdown).toMatch(/^## Schedule review: 4 changes, 1 error, 1 warning, 1 not checked\n/);
    expect(markdown).toContain("| GPU-hours | 262 | 274 | \\+12 (+4.5%) |");
    expect(markdown).toContain("**error** `routes-to-zero` on EndpointSchedule score-routes (new)");
    expect(markdown).toContain("│··24642·│··24442·│");
  });

  test.each([2, 40, 120, 1000])("fits a comment with %i changes, and accounts for each", (size) => {
    const { resources, facts } = largeFleet(size);
    const report = reviewOf([], resources, facts);
    const markdown = render(report, "markdown");
    const counted = (shown: RegExp, noun: string) =>
      (markdown.match(shown)?.length ?? 0) + Number(new RegExp(`And (\\d+) more ${noun}`).exec(markdown)?.[1] ?? 0);
    expect(Buffer.byteLength(markdown)).toBeLessThanOrEqual(60_000);
    expect(counted(/^#### /gm, "change")).toBe(size);
    expect(counted(/`cold-switch`/g, "finding")).toBe(report.findings!.length);
    expect(markdown).toContain("```text");
    expect(markdown.match(/^```/gm)!.length % 2).toBe(0);
  });

  test("fits a comment when the names, the notes and the reasons are long too", () => {
    const long = (index: number) => `${index}${"@<".repeat(3000)}`;
    const many = Array.from({ length: 200 }, (_, index) => long(index));
    const resources = many.map((name) => scaling(name, [count("w", "mon 06:00 18:00", 3)], { notes: [name] }));
    const plan = planOf([], resources, FACTS);
    const unchecked = many.map((name) => ({ kind: "OnDemandConfig" as const, name, reason: name }));
    const report = review({ ...plan, after: { ...plan.after, unchecked }, notices: many }, options);
    expect(Buffer.byteLength(render(report, "markdown"))).toBeLessThanOrEqual(60_000);
  });

  test.each([
    ["a_b*c`d|e", "a\\_b\\*c\\`d\\|e"],
    ["<b>[x](y)&amp;", "\\<b\\>\\[x\\](y)\\&amp;"],
    ["- item", "\\- item"],
    ["1. item", "1\\. item"],
    ["@all #1 $x$ :fire:", "<span>@</span>all <span>#</span>1 <span>$</span>x<span>$</span> <span>:</span>fire:"],
    ["https://a.example www.b.example", "https\\://a.example www\\.b.example"],
    ["Fridays 17:00 to 19:00: 2 replicas", "Fridays 17:00 to 19:00: 2 replicas"],
  ])("escapes %s", (text, expected) => {
    expect(markdownText(text)).toBe(expected);
  });

  test("keeps hostile names out of the markup", () => {
    const prose = render(hostile, "markdown").replace(/^(`{3,})text\n.*?^\1$/gms, "");
    const unescaped = prose.replace(/\\./g, "").replace(/<span>.<\/span>|<\/?sub>|`[a-z-]+`/g, "");
    expect(prose).toContain("\\<script\\>");
    expect(unescaped).not.toMatch(/[<`[@]/);
    expect(unescaped.split("\n").filter((line) => line.includes("|") && line.split("|").length !== 6)).toEqual([]);
  });
});

test("JSON is the whole report, with its version and the names as they are", () => {
  const parsed = JSON.parse(render(hostile, "json"));
  expect(parsed).toEqual(hostile);
  expect(parsed).toMatchObject({ version: 1, notices: [HOSTILE] });
});

test.each([...FORMATS, "json"] as const)("%s holds no control character of a name's", (format) => {
  const report = { ...hostile, notices: [`${HOSTILE}\u009b31m\u007f`] };
  expect(render(report, format).replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
});

test.each(FORMATS)(
  "%s shows an empty plan, a week with a clock change, and a cron that fires each minute",
  (format) => {
    const flicker = [scaling("gpu", [count("w", "*/2 * * * * / 1-59/2 * * * *", 3)])];
    const spring = render(
      reviewOf([], flicker, FACTS, { timezone: BERLIN, from: new Date("2027-03-22T12:00Z") }),
      format,
    );
    expect(spring).toMatch(/The clocks change on Sun\s2027-03-28/);
    expect(spring).not.toMatch(/NaN|undefined|Infinity/);
    expect(render(reviewOf([], []), format)).toContain("no changes");
  },
);
