import { execa } from "execa";
import type { Sandbox } from "../../provider/sandbox/index.js";
import { h2oPython } from "../../tools/suite-tools.js";

const prelude = `
import dataclasses, json, sys, textwrap
from datetime import timedelta
import h2o_mlops
from h2o_mlops import options

client = h2o_mlops.Client()

def workspace(name="fraud"):
    return client.workspaces.list(name=name)[0]

def deployment(name, within="fraud"):
    return workspace(within).deployments.list(name=name)[0]

def endpoint(path, within="fraud"):
    return workspace(within).endpoints.get(path=path)

def plain(value):
    if isinstance(value, timedelta):
        return value.total_seconds()
    if dataclasses.is_dataclass(value):
        return vars(value)
    return value.name

result = None
exec(textwrap.dedent(sys.stdin.read()))
print()
print(json.dumps(result, default=plain))
`;

/**
 * Runs Python with H2O's own client connected to a sandbox, and gives what the code left in `result`.
 *
 * The code has `client`, `options`, `timedelta`, and `workspace(name)`, `deployment(name)` and `endpoint(path)`. In the
 * result, windows become objects with snake_case keys, durations become seconds, and deployments their display names.
 */
export async function withH2oClient(
  sandbox: Pick<Sandbox, "env">,
  code: string,
): Promise<ReturnType<typeof JSON.parse>> {
  const python = await h2oPython();
  // Nothing is inherited, so a developer's own H2O variables cannot point the client at a real server.
  const { stdout } = await execa(python, ["-c", prelude], {
    input: code,
    env: sandbox.env,
    extendEnv: false,
    lines: true,
  });
  return JSON.parse(stdout.at(-1) ?? "");
}
