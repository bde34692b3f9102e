// The build replaces this module with a bundle, so users do not install the whole client and its dependencies.
export { KubeConfig } from "@kubernetes/client-node/dist/config.js";
