#!/usr/bin/env node
import { runCli } from "./program.js";

// A closed pipe, as in `mlsched status | head`, is not a failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

void runCli(process.argv.slice(2), {
  env: process.env,
  cwd: process.cwd(),
  get stdin() {
    return process.stdin;
  },
  stdout: process.stdout,
  stderr: process.stderr,
  untilStopped: () =>
    new Promise((stopped) => {
      for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stopped());
    }),
}).then((exitCode) => {
  process.exitCode = exitCode;
});
