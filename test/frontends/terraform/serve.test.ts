import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "node:tls";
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
      const port = Number(address!.split(":")[1]);
      const socket = connect(port, "127.0.0.1", { ...client, ALPNProtocols: ["h2"], rejectUnauthorized: false });
      // An HTTP/2 server speaks first.
      socket.on("data", () => resolve(true)).on("error", () => resolve(false));
      socket.on("close", () => resolve(false));
      onTestFinished(() => void socket.destroy());
    });
  expect([await isAnswered(terraform), await isAnswered(other), await isAnswered()]).toEqual([true, false, false]);
});
