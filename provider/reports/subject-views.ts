import { neverCloses } from "../core/weekly.js";
import type { Times } from "../core/window.js";
import { zoneMeaning } from "../core/zone-name.js";
import { routingOf, scalingOf } from "../model/behaviour.js";
import type { Fleet } from "../model/fleet.js";
import { View, type ViewOptions } from "./view.js";

// Chooses the time zone in which a report shows each deployment and endpoint.

export interface Views {
  /** For the report as a whole, and for a subject that has no zone of its own. */
  readonly common: View;
  of(subjectKey: string): View;
}

function onlyZone(names: readonly string[]): string | undefined {
  return new Set([...new Set(names)].map(zoneMeaning)).size === 1 ? names[0] : undefined;
}

/** The zone of a window that never closes means nothing. Dates decide only if nothing repeats each week. */
function sharedZone(windows: readonly { readonly times: Times }[]): string | undefined {
  const closing = windows.map(({ times }) => times).filter(({ weekly }) => !(weekly && neverCloses(weekly.week)));
  const repeating = closing.filter(({ repeatsWeekly }) => repeatsWeekly);
  return onlyZone((repeating.length > 0 ? repeating : closing).map(({ zone }) => zone.name));
}

function zonesIn(fleet: Fleet): [key: string, zone: string][] {
  const behaviours = [
    ...[...fleet.endpoints].map(([key, endpoint]) => [key, routingOf(endpoint, fleet)] as const),
    ...[...fleet.deployments].map(([key, deployment]) => [key, scalingOf(deployment)] as const),
  ];
  return behaviours.flatMap(([key, { windows }]) => {
    const isOutside = (fleet.endpoints.get(key) ?? fleet.deployments.get(key))?.isOutside;
    const zone = isOutside ? undefined : sharedZone(windows);
    return zone === undefined ? [] : [[key, zone]];
  });
}

/** If the fleets give a subject different zones, the last fleet wins. */
export function viewsOf(fleets: readonly Fleet[], options: ViewOptions): Views {
  const given = new View(options);
  const zones = new Map(options.prefersOwnZones ? fleets.flatMap(zonesIn) : []);
  const views = new Map([...new Set(zones.values())].map((zone) => [zone, given.inZone(zone)]));
  const viewIn = (zone: string | undefined): View | undefined => views.get(zone ?? "");
  const common = viewIn(onlyZone([...views.keys()])) ?? given;
  return { common, of: (key) => viewIn(zones.get(key)) ?? common };
}
