import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "node:http2";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { root } from "../../../tools/paths.js";
import { scratchFolder } from "../../support/package.js";
import { privateCa } from "../../support/private-ca.js";

async function identity() {
  const { caFile, certFile, keyFile } = await privateCa(await scratchFolder());
  return { ca: readFileSync(caFile, "utf8"), cert: readFileSync(certFile), key: readFileSync(keyFile) };
}

test("the provider's port answers only the client that started it", async () => {
  const [terraform, other] = [await identity(), await identity()];
  const env = { PLUGIN_CLIENT_CERT: terraform.ca };
  const provider = spawn(process.execPath, [join(root, "dist/terraform/provider.cjs")], { env });
  onTestFinished(() => void provider.kill("SIGKILL"));
  const [, , network, address] = String(await once(provider.stdout, "data")).split("|");
  expect([network, address]).toEqual(["tcp", expect.stringMatching(/^127\.0\.0\.1:\d+$/)]);

  const isAnswered = (client = {}) =>
    new Promise((resolve) => {
      const session = connect(`https://${address}`, { ...client, rejectUnauthorized: false });
      session.on("remoteSettings", () => resolve(true)).on("error", () => resolve(false));
      session.on("close", () => resolve(false));
      onTestFinished(() => session.destroy());
    });
  expect([await isAnswered(terraform), await isAnswered(other), await isAnswered()]).toEqual([true, false, false]);
});
