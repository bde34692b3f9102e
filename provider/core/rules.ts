// Which window wins, and what the count or the target then is.

interface Counted {
  readonly desiredReplicas: number;
}

/** Of the open windows, the one that sets the count: the highest, whatever their order. */
export function winningScalingWindow<W extends Counted>(open: readonly W[]): W | undefined {
  return open.reduce<W | undefined>(
    (best, window) => (best === undefined || window.desiredReplicas > best.desiredReplicas ? window : best),
    undefined,
  );
}

/** Of the open exceptions and windows, the one that sets the count. The first exception beats every window. */
export function winningScaling<W extends Counted>(open: readonly W[], isException: (one: W) => boolean): W | undefined {
  return open.find(isException) ?? winningScalingWindow(open);
}

/** A schedule's default count acts as a window that is open while nothing else is. */
export function orDefault(winner: Counted | undefined, defaultReplicas: number | undefined): Counted | undefined {
  return winner ?? (defaultReplicas === undefined ? undefined : { desiredReplicas: defaultReplicas });
}

/** The configured count applies only while no window is open. A window may ask for less. */
export function scheduledReplicas(winner: Counted | undefined, configured: number): number {
  return winner?.desiredReplicas ?? configured;
}

/** Under on-demand, a window sets a minimum while idle. It never lowers the count to which a request wakes it. */
export function onDemandReplicas(winner: Counted | undefined, configured: number): { idle: number; awake: number } {
  const floor = winner?.desiredReplicas ?? 0;
  return { idle: floor, awake: Math.max(floor, configured) };
}

/** Of the open exceptions and windows, the first in the list sets the target. Exceptions are listed before windows. */
export function winningRoutingWindow<W>(open: readonly W[]): W | undefined {
  return open[0];
}

export interface RoutingSituation {
  /** The winning window's target. Absent when none is open or the schedule is disabled. */
  readonly windowTarget: string | undefined;
  readonly defaultTarget: string | undefined;
  /** Where traffic goes now. */
  readonly current: string | undefined;
  exists(target: string): boolean;
  /** Paused and deleted targets are not healthy. */
  isHealthy(target: string): boolean;
}

export interface Route {
  /** Absent when the endpoint is detached and serves nothing. */
  readonly target: string | undefined;
  /** The window's target, while the endpoint waits for that target to be healthy. */
  readonly waitingFor?: string;
}

/** Where traffic goes next. Only a window's target must be healthy first. The default target need not be. */
export function nextRoute({ windowTarget, defaultTarget, current, exists, isHealthy }: RoutingSituation): Route {
  if (windowTarget === undefined) {
    return { target: defaultTarget !== undefined && exists(defaultTarget) ? defaultTarget : undefined };
  }
  if (windowTarget === current || isHealthy(windowTarget)) return { target: windowTarget };
  return { target: current, waitingFor: windowTarget };
}
