import "reflect-metadata";
import { KeyObject, randomUUID, type webcrypto } from "node:crypto";
import { writeFileSync } from "node:fs";
import * as x509 from "@peculiar/x509";
import { credentialFile } from "./access.js";
import { host } from "./rig.js";

const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const newKeys = () => crypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
const pem = (key: webcrypto.CryptoKey) => KeyObject.from(key).export({ type: "sec1", format: "pem" });

/** Writes a new CA, one certificate that every program uses as server and client, and an admin token. */
export async function createCredentials(): Promise<void> {
  const [authorityKeys, keys, serviceAccountKeys] = await Promise.all([newKeys(), newKeys(), newKeys()]);
  const authority = await x509.X509CertificateGenerator.createSelfSigned({
    name: "CN=test-cluster-authority",
    keys: authorityKeys,
    signingAlgorithm: algorithm,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  });
  const certificate = await x509.X509CertificateGenerator.create({
    subject: "CN=test-cluster",
    issuer: authority.subject,
    publicKey: keys.publicKey,
    signingKey: authorityKeys.privateKey,
    signingAlgorithm: algorithm,
    extensions: [
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth, x509.ExtendedKeyUsage.clientAuth]),
      new x509.SubjectAlternativeNameExtension([
        { type: "ip", value: host },
        { type: "dns", value: "keda-metrics-apiserver.keda.svc" },
      ]),
    ],
  });
  const token = randomUUID();
  writeFileSync(credentialFile("ca.crt"), authority.toString("pem"));
  writeFileSync(credentialFile("tls.crt"), certificate.toString("pem"));
  writeFileSync(credentialFile("tls.key"), pem(keys.privateKey));
  writeFileSync(credentialFile("service-accounts.key"), pem(serviceAccountKeys.privateKey));
  writeFileSync(credentialFile("admin.token"), token);
  writeFileSync(credentialFile("tokens.csv"), `${token},admin,admin,system:masters\n`);
}
