import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { stringify } from "yaml";

import { contextOfServer } from "../../../provider/backends/kubernetes/index.js";
import { failure } from "../contract.js";
import { backendWith } from "./connect.js";

// Asking for the server reads the kubeconfig, and sends no request.

const TOKEN = "s3cr3t-t0k3n";
const config = (name: string, more = {}) => ({
  apiVersion: "v1",
  kind: "Config",
  clusters: [{ name, cluster: { server: `https://${name}.invalid:6443/` } }],
  users: [{ name, user: { token: TOKEN } }],
  contexts: [{ name, context: { cluster: name, user: name } }],
  "current-context": name,
  ...more,
});
const text = stringify(config("prod"));

const home = mkdtempSync(join(tmpdir(), "mlsched-kubeconfig-"));
afterAll(() => rmSync(home, { recursive: true }));
function file(name: string, content: string | Buffer) {
  writeFileSync(join(home, name), content);
  return join(home, name);
}

test.each([
  ["YAML", () => text],
  ["JSON on one line", () => JSON.stringify(config("prod"))],
  ["indented text", () => text.replace(/^/gm, "    ")],
  ["a path", () => file("plain", text)],
  ["a path from the home folder", () => file("in-home", text).replace(home, "~")],
  ["a file with a byte order mark and CRLF", () => file("windows", `\uFEFF${text.replaceAll("\n", "\r\n")}`)],
  ["a list with a missing file", () => [join(home, "none"), file("second", text)].join(delimiter)],
  ["a list with an empty file", () => [file("empty", ""), file("second", text)].join(delimiter)],
])("a kubeconfig can be given as %s", async (_, given) => {
  expect(await backendWith({ kubeconfig: given() }, { HOME: home }).server()).toBe("https://prod.invalid:6443");
});

test("the stack's setting beats KUBECONFIG, which beats the home folder, and a context can come from any file", async () => {
  mkdirSync(join(home, ".kube"));
  file(".kube/config", stringify(config("home")));
  const KUBECONFIG = ["first", "other"].map((name) => file(name, stringify(config(name)))).join(delimiter);
  expect(await backendWith({}, { HOME: home }).server()).toBe("https://home.invalid:6443");
  expect(await backendWith({}, { HOME: home, KUBECONFIG }).server()).toBe("https://first.invalid:6443");
  expect(await backendWith({ context: "other" }, { HOME: home, KUBECONFIG }).server()).toBe(
    "https://other.invalid:6443",
  );
  expect(await backendWith({ kubeconfig: text }, { HOME: home, KUBECONFIG }).server()).toBe(
    "https://prod.invalid:6443",
  );
});

test("with no kubeconfig there is no server, not even localhost", async () => {
  const error = await backendWith({})
    .server()
    .catch((thrown) => thrown);
  expect(error).toMatchObject({ fault: { code: "not-configured" } });
  expect(error.message).toMatch(/No kubeconfig was found.*kubernetes:kubeconfig.*KUBECONFIG/);
});

test.each([
  [{ kubeconfig: "/no/such/file" }, "bad-kubeconfig", /is not the path of an existing file/],
  [{ kubeconfig: btoa(text) }, "bad-kubeconfig", /is not the path of an existing file/],
  [{ kubeconfig: home }, "bad-kubeconfig", /cannot be read \(EISDIR\)/],
  [{ kubeconfig: text.replace(TOKEN, `[${TOKEN}`) }, "bad-kubeconfig", /is not valid near line \d+/],
  [{ kubeconfig: text, context: "staging" }, "bad-setting", /context "staging" cannot be used.*"prod"/],
  [
    { kubeconfig: stringify(config("prod", { "current-context": "" })) },
    "not-configured",
    /no current context.*"prod"/,
  ],
  [{ kubeconfig: text.replace("https:", "ftp:") }, "bad-kubeconfig", /is not an HTTP or HTTPS URL/],
])("the error for a bad kubeconfig does not show its text (%#)", async (given, code, message) => {
  const error = await backendWith(given)
    .server()
    .catch((thrown) => thrown);
  expect(error).toMatchObject(failure(code, message));
  expect(error.message).not.toContain(TOKEN);
  expect(error.message).not.toContain(btoa(text).slice(0, 40));
});

test("a context is found by its server URL, without running a credential plugin", async () => {
  const ran = join(home, "plugin-ran");
  const kubeconfig = stringify({
    clusters: [
      { name: "a", cluster: { server: "https://A.invalid:443/" } },
      { name: "b", cluster: { server: "b.invalid:6443" } },
    ],
    users: [{ name: "user", user: { exec: { command: "touch", args: [ran] } } }],
    contexts: ["a1", "a2", "b1", "b2", "b3"].map((name) => ({ name, context: { cluster: name[0], user: "user" } })),
    "current-context": "b2",
  });
  const find = (server: string, given: object = { kubeconfig }) =>
    contextOfServer({ frontEnd: "cli", given, env: { HOME: import.meta.dirname } }, server);

  expect(await find("https://a.invalid")).toBe("a1");
  expect(await find("https://b.invalid:6443")).toBe("b2");
  expect(await find("https://b.invalid:6443", { kubeconfig, context: "b3" })).toBe("b3");
  expect(await find("https://b.invalid")).toBeUndefined();
  expect(await find("https://a.invalid", {})).toBeUndefined();
  expect(existsSync(ran)).toBe(false);
});
