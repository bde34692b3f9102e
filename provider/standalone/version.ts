const readVersion = (): string => require("mlsched/package.json").version;

// The mark keeps package.json out of the controller's bundle, whose pods restart whenever the bundle changes.
export const VERSION: string = /* @__PURE__ */ readVersion();
