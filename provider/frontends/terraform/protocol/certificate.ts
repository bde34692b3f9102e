import "reflect-metadata";
import { KeyObject, webcrypto } from "node:crypto";
import { SubjectAlternativeNameExtension, X509CertificateGenerator } from "@peculiar/x509";

export interface Identity {
  /** Both in PEM. */
  readonly key: string;
  readonly certificate: string;
  /** The certificate as the handshake wants it: DER in base64, with no padding. */
  readonly announced: string;
}

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const MINUTE = 60_000;

/** A certificate for this process alone. Terraform trusts it because it is announced on standard output. */
export async function newIdentity(): Promise<Identity> {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const certificate = await X509CertificateGenerator.createSelfSigned({
    name: "CN=localhost",
    keys,
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(Date.now() - MINUTE),
    extensions: [new SubjectAlternativeNameExtension([{ type: "dns", value: "localhost" }])],
  });
  return {
    key: KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" }).toString(),
    certificate: certificate.toString("pem"),
    announced: certificate.toString("base64").replace(/=+$/, ""),
  };
}
