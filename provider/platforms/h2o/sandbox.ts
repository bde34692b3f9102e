// The two signs by which a client knows mlsched's sandbox from a real server.

/** The same on every start, so that exported variables still work after a restart. */
export const SANDBOX_TOKEN = "sandbox-platform-token";

/** The sandbox's time, on each reply while its clock is stopped. */
export const SANDBOX_CLOCK_HEADER = "mlsched-sandbox-clock";
