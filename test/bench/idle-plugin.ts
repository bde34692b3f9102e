// The baseline of the plugin: it serves the schema beside it, and does nothing else. The benchmark bundles it.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb.js";
import * as rpc from "@pulumi/pulumi/proto/provider_pb.js";
import { Empty } from "google-protobuf/google/protobuf/empty_pb.js";
import { type Handlers, serve } from "../../provider/frontends/plugin/protocol.js";
import { VERSION } from "../../provider/standalone/version.js";

const check = async (request: rpc.CheckRequest) => new rpc.CheckResponse().setInputs(request.getNews());
const diff = async () => new rpc.DiffResponse().setChanges(rpc.DiffResponse.DiffChanges.DIFF_NONE);

const handlers: Handlers = {
  getPluginInfo: async () => new PluginInfo().setVersion(VERSION),
  getSchema: async () => new rpc.GetSchemaResponse().setSchema(readFileSync(join(__dirname, "schema.json"), "utf8")),
  checkConfig: check,
  diffConfig: diff,
  configure: async () => new rpc.ConfigureResponse().setAcceptsecrets(true).setSupportspreview(true),
  check,
  diff,
  create: async (request) =>
    new rpc.CreateResponse().setId(request.getPreview() ? "" : "id").setProperties(request.getProperties()),
  cancel: async () => new Empty(),
};

process.stdin.on("close", () => process.exit()).resume();
void serve(handlers).then((port) => process.stdout.write(`${port}\n`));
