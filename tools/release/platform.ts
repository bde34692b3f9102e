import { goPlatform } from "../../provider/standalone/platform.js";

export { executableName } from "../../provider/standalone/platform.js";

export const { os: OS, arch: ARCH } = goPlatform();
