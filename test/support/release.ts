import { inject } from "vitest";

const release = inject("release");

/** What `npm run release` wrote, outside the checkout. All files of the suite share it, so do not change it. */
export const releaseFolder = release.folder;

/** `mlsched`, unpacked from its archive. Its folder holds no other program. */
export const standalone = release.program;

/** A PATH with the system's programs, and no `node`, `pulumi` or `mlsched`. Put the folders that you need before it. */
export const pathWithoutNode = release.path;
