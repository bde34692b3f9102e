// Replaces `pulumi-language-nodejs`. It runs programs; it does not install packages or generate code.
import { Server, ServerCredentials, type ServerUnaryCall, type sendUnaryData } from "@grpc/grpc-js";
import { LanguageRuntimeService } from "@pulumi/pulumi/proto/language_grpc_pb.js";
import { GetRequiredPackagesResponse, type RunRequest, RunResponse } from "@pulumi/pulumi/proto/language_pb.js";
import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb.js";
import { exitWithEngine } from "./plugin.js";
import { runProgram } from "./program.js";

const engineAddress = process.argv.at(-1) ?? "";

function run(call: ServerUnaryCall<RunRequest, RunResponse>, reply: sendUnaryData<RunResponse>): void {
  const cancellation = new AbortController();
  call.on("cancelled", () => cancellation.abort());
  runProgram(call.request, engineAddress, cancellation.signal).then(
    (response) => reply(null, response),
    (error: Error) => reply(null, new RunResponse().setError(error.message)),
  );
}

const server = new Server({ "grpc.max_receive_message_length": -1 });
server.addService(LanguageRuntimeService, {
  run,
  getPluginInfo: (_: unknown, reply: sendUnaryData<PluginInfo>) => reply(null, new PluginInfo()),
  getRequiredPackages: (_: unknown, reply: sendUnaryData<GetRequiredPackagesResponse>) =>
    reply(null, new GetRequiredPackagesResponse()),
});
server.bindAsync("127.0.0.1:0", ServerCredentials.createInsecure(), (error, port) => {
  if (error) throw error;
  process.stdout.write(`${port}\n`);
});
exitWithEngine();
