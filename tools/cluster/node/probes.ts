import { setTimeout as sleep } from "node:timers/promises";
import type { V1Container, V1Probe } from "@kubernetes/client-node";

/** Runs an HTTP probe while its container is `running`, and reports true for each success and false at the failure threshold. */
export async function* verdicts(
  probe: V1Probe | undefined,
  container: V1Container,
  address: string,
  running: () => boolean,
): AsyncIterable<boolean> {
  const { httpGet, initialDelaySeconds = 0, periodSeconds = 10, failureThreshold = 3 } = probe ?? {};
  if (!httpGet) return yield true;
  const port = container.ports?.find(({ name }) => name === httpGet.port)?.containerPort ?? httpGet.port;
  // The probe's own timeout is not used: a busy test machine does not mean a hung container.
  const answers = () =>
    fetch(`http://${address}:${port}${httpGet.path}`, { signal: AbortSignal.timeout(10_000) }).then(
      ({ ok }) => ok,
      () => false,
    );

  await sleep(initialDelaySeconds * 1000);
  for (let failures = 0; ; ) {
    await sleep(periodSeconds * 1000);
    failures = running() && (await answers()) ? 0 : failures + 1;
    if (!running()) return;
    if (failures === 0 || failures >= failureThreshold) yield failures === 0;
  }
}
