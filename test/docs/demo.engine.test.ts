import { execa } from "execa";
import { expect, test } from "vitest";
import { root } from "../../tools/paths.js";

test("the demo previews, reviews and applies the quickstart, and ends with its savings", async () => {
  // `npm run demo` would rebuild dist/ while other tests are using it.
  const { stdout } = await execa("tsx", ["tools/demo.ts"], { cwd: root, preferLocal: true, env: { NO_COLOR: "1" } });
  const [, preview, review, up, status, drift, restore, holiday, savings] = stdout.split(/^\$ /m);
  expect(preview).toContain("4 to create");
  expect(review).toMatch(/GPU-hours +33[468] +8\d/);
  expect(review).toContain("no findings");
  expect(up).toContain("4 created");
  expect(status).toContain("scorer-gpu");
  expect(drift).toContain("1 replica, not 0");
  expect(restore).toContain("1 updated");
  expect(holiday).toMatch(/Good Friday/);
  expect(savings).toMatch(/the schedules save €[23],\d{3}\.\d\d \(5\d%\)/);
  expect(savings).toContain("1 GPU deployment has no schedule");
});
