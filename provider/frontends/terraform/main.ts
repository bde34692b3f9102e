#!/usr/bin/env node
import { serve } from "./protocol/serve.js";
import { providerHandlers } from "./provider.js";

const clientCertificate = process.env.PLUGIN_CLIENT_CERT;
if (clientCertificate) {
  void serve(providerHandlers(process.env), clientCertificate);
} else {
  console.error(
    "This is a plugin, which Terraform or OpenTofu starts over TLS. See `mlsched terraform install --help`.",
  );
  process.exitCode = 1;
}
