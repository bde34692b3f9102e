import { shippedFile } from "../../../standalone/shipped.js";

// The bundles that run in a cluster. They have their own file, so that those bundles do not import it.

export function controllerScript(): string {
  return shippedFile("controller/controller.js").toString();
}

export function gzippedWatcherScript(): Buffer {
  return shippedFile("watch/watch.js.gz");
}
