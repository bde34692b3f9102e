import type { Deployment } from "./parents.js";

// What a replica of a deployment costs.

/** One row of a price file. */
export interface PriceRow {
  /** A deployment's name, or a glob. */
  readonly pattern: string;
  /** For one replica for an hour. */
  readonly price: number;
  readonly team?: string;
}

export interface PriceList {
  /** As the user typed it. */
  readonly file: string;
  readonly rows: readonly PriceRow[];
  /** The first row that matches a deployment's name. */
  rowFor(name: string): PriceRow | undefined;
}

export interface Prices {
  readonly gpuHourPrice?: number;
  readonly priceList?: PriceList;
  /** The sign or the code that the prices were given with. */
  readonly currency?: string;
}

export type Priced = Pick<Deployment, "name" | "gpus">;

export function hasPrices({ gpuHourPrice, priceList }: Prices): boolean {
  return gpuHourPrice !== undefined || priceList !== undefined;
}

/** The price of one replica for an hour, if it is known. The list beats the price of a GPU. */
export function replicaPrice({ name, gpus }: Priced, { gpuHourPrice, priceList }: Prices): number | undefined {
  const ofGpus = gpuHourPrice === undefined || gpus === undefined ? undefined : gpus * gpuHourPrice;
  return priceList?.rowFor(name)?.price ?? ofGpus;
}
