/** `mlsched/provider`: what the stub in each resource's state loads. Programs have no use for it. */
import type { dynamic } from "@pulumi/pulumi";
import type { Kind } from "../../model/config.js";
import { Lifecycle } from "../../resources/lifecycle.js";
import { connectionFrom } from "./connection.js";
import { Provider } from "./provider.js";

/** One process serves a whole run, so the three kinds share their token, their lists and their claims. */
let lifecycle: Lifecycle;

/** Stored stubs call it by this name. */
export function providerV1(kind: Kind): dynamic.ResourceProvider {
  return Object.assign(new Provider(kind, () => lifecycle), {
    async configure({ config }: dynamic.ConfigureRequest): Promise<void> {
      lifecycle ??= new Lifecycle(connectionFrom((key) => config.get(key)));
    },
  });
}
