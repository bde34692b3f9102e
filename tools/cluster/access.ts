import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { Api } from "./api.js";
import { currentRig, host } from "./rig.js";

type CredentialFile = "ca.crt" | "tls.crt" | "tls.key" | "service-accounts.key" | "admin.token" | "tokens.csv";

/** One user's access to one API server. */
export interface Access {
  readonly port: number;
  readonly api: Api;
  /** The path of a kubeconfig file, whose text also works alone. Its one context is named `test`. */
  readonly kubeconfig: string;
}

/** KEDA expects the first three files under these names, in one folder. */
export function credentialFile(name: CredentialFile): string {
  return join(currentRig().state, name);
}

export function caBundle(): string {
  return readFileSync(credentialFile("ca.crt"), "base64");
}

/** Access to the API server on `port`: as the administrator, unless a token is given. */
export function accessTo(port: number, token: string = readFileSync(credentialFile("admin.token"), "utf8")): Access {
  const server = `https://${host}:${port}`;
  const kubeconfig = join(currentRig().state, `kubeconfig-${randomUUID()}`);
  writeFileSync(
    kubeconfig,
    stringify({
      apiVersion: "v1",
      kind: "Config",
      clusters: [{ name: "test", cluster: { server, "certificate-authority-data": caBundle() } }],
      users: [{ name: "test", user: { token } }],
      contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
      "current-context": "test",
    }),
  );
  return { port, kubeconfig, api: new Api(server, readFileSync(credentialFile("ca.crt"), "utf8"), token) };
}
