// This must be loaded before @peculiar/x509.
import "reflect-metadata";
import { KeyObject, webcrypto } from "node:crypto";
import { promisify } from "node:util";
import { type handleUnaryCall, type KeyCertPair, Server, ServerCredentials } from "@grpc/grpc-js";
import { SubjectAlternativeNameExtension, X509CertificateGenerator } from "@peculiar/x509";
import { hasEngineExited } from "../../../lifecycle/claims.js";
import { controllerService, type Handlers, providerService, type Reply, type Request } from "./messages.js";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

/** A certificate for this process alone. Terraform trusts it because it is announced on standard output. */
async function newIdentity(): Promise<KeyCertPair & { announced: string }> {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const certificate = await X509CertificateGenerator.createSelfSigned({
    name: "CN=localhost",
    keys,
    signingAlgorithm: ALGORITHM,
    // Its key ends with this process, so the dates protect nothing. A clock that jumps must not fail the handshake.
    notBefore: new Date("2000-01-01"),
    notAfter: new Date("2100-01-01"),
    extensions: [new SubjectAlternativeNameExtension([{ type: "dns", value: "localhost" }])],
  });
  return {
    private_key: Buffer.from(KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" })),
    cert_chain: Buffer.from(certificate.toString("pem")),
    // The handshake wants DER in base64, with no padding.
    announced: certificate.toString("base64").replace(/=+$/, ""),
  };
}

const PARENT_CHECK_MS = 500;

/** Serves the Terraform that started this process and has this certificate, until it stops the server or exits. */
export async function serve(handlers: Handlers, clientCertificate: string): Promise<void> {
  const running = new Set<Promise<unknown>>();
  const exitWhenIdle = (): Promise<never> =>
    Promise.allSettled([handlers.StopProvider({} as Request), ...running]).then(() => process.exit(0));
  const unary =
    (handler: (request: Request) => Promise<Reply>): handleUnaryCall<Request, Reply> =>
    ({ request }, respond) => {
      const call = handler(request).then((reply) => respond(null, reply), respond);
      running.add(call);
      void call.finally(() => running.delete(call));
    };

  // An interrupt reaches the whole process group. Terraform waits for the running calls, and records their results.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => {});
  setInterval(() => hasEngineExited() && exitWhenIdle(), PARENT_CHECK_MS);

  const server = new Server({ "grpc.max_receive_message_length": -1 });
  const calls = Object.entries(handlers).map(([name, handler]) => [name, unary(handler)]);
  server.addService(providerService, Object.fromEntries(calls));
  server.addService(controllerService, { Shutdown: exitWhenIdle });

  const { announced, ...ours } = await newIdentity();
  const credentials = ServerCredentials.createSsl(Buffer.from(clientCertificate), [ours], true);
  // TCP, because Node.js has no Unix sockets on Windows. Only the client with Terraform's certificate gets in.
  const port = await promisify(server.bindAsync.bind(server))("127.0.0.1:0", credentials);
  console.log(`1|6|tcp|127.0.0.1:${port}|grpc|${announced}`);
}
