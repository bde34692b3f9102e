import { expect, test } from "vitest";
import { platformTag } from "../../tools/release/wheel.js";

/** A Mach-O header with two load commands, of which the second gives the oldest macOS. */
function machO(major: number, minor: number) {
  const words = [0xfeedfacf, 0, 0, 2, 2, 40, 0, 0, 0x2a, 16, 0, 0, 0x32, 24, 1, (major << 16) | (minor << 8), 0, 0];
  return Buffer.from(Uint32Array.from(words).buffer);
}

test("a wheel's tag promises no system that is too old for its program", () => {
  expect(platformTag(machO(11, 0), "darwin", "arm64")).toBe("macosx_11_0_arm64");
  expect(platformTag(machO(13, 5), "darwin", "amd64")).toBe("macosx_14_0_x86_64");
  const symbols = Buffer.from("\0GLIBC_2.2.5\0GLIBC_2.34\0GLIBCXX_3.4.99\0GLIBC_2.9\0");
  expect(platformTag(symbols, "linux", "arm64")).toBe("manylinux_2_34_aarch64");
  expect(() => platformTag(Buffer.from("musl"), "linux", "amd64")).toThrow("does not use glibc");
});
