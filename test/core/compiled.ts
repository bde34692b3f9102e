import { pieceName } from "../../provider/core/compile.js";
import { parseTimes } from "../../provider/core/window.js";
import { compileTimes } from "../../provider/model/compile.js";

import { PLATFORMS } from "../../provider/platforms/index.js";

/** The cron windows that one window is sent as, and the results of the checks that need the clock. */
export function compileWindow(window, { purpose, platform }, now: number) {
  const { pieces, diagnostics } = compileTimes(parseTimes(window), purpose, PLATFORMS[platform], now);
  return { windows: pieces.map((piece, index) => ({ name: pieceName(window.name, index), ...piece })), diagnostics };
}
