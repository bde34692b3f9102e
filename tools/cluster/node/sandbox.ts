/** A pod's container, as the kubelet sees it. */
export interface Sandbox {
  readonly address: string;
  state(): ContainerState;
  /** Resolves once the container has stopped and will not restart. */
  stop(graceSeconds: number): Promise<void>;
}

export interface ContainerState {
  readonly ready: boolean;
  readonly restartCount: number;
  /** Why the container is not running, if it is not. */
  readonly waiting?: { readonly reason: string; readonly message?: string };
}

let addressesGiven = 0;

/** An address in the given /16, which differs from the host's and, for the first 32,000 pods, from any Service's. */
export function nextAddress(prefix: string): string {
  const index = addressesGiven++;
  return `${prefix}.${1 + Math.floor(index / 254)}.${1 + (index % 254)}`;
}
