// Preloaded into a test project's processes. Pulumi's SDK loads these large modules at every start, but uses them only
// to serialize closures and to trace. Here they load on first use. The install suite runs without this file.
const Module = require("node:module");

const LAZY = [
  "@npmcli/arborist",
  "@opentelemetry/exporter-zipkin",
  "@opentelemetry/instrumentation",
  "@opentelemetry/instrumentation-grpc",
  "@opentelemetry/resources",
  "@opentelemetry/sdk-trace-base",
  "@opentelemetry/sdk-trace-node",
];

const load = Module._load;
const lazy = (real) => new Proxy({}, { get: (_, name) => name === "__esModule" || real()[name] });

Module._load = function (request, parent, ...rest) {
  const real = () => load.call(this, request, parent, ...rest);
  if (!/@pulumi.pulumi/.test(parent?.filename)) return real();
  if (request.endsWith("/typescript-shim")) return lazy(() => require("typescript"));
  return LAZY.includes(request) ? lazy(real) : real();
};
