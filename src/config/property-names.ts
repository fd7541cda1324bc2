import { closest, distance } from 'fastest-levenshtein';
import { FIRST_WAREHOUSE } from './config.js';
import { BadValue } from './config-error.js';
import { ANY_WAREHOUSE, forWarehouse, type Property } from './property.js';
import { PROPERTIES } from './registry/index.js';
import { findServerLine, IDENTITY_NAMES, TO_TRINO } from './server-lines.js';

export interface NamedProperty {
  /** In the registry's spelling, with the warehouse's name filled in. */
  readonly name: string;
  readonly property: Property;
  readonly warehouse: string | undefined;
}

const BY_LOWER_CASE = new Map(Object.entries(PROPERTIES).map((entry) => [entry[0].toLowerCase(), entry]));
/** Procedures and queue properties accept these words in the same place as a warehouse's name. */
const RESERVED_WAREHOUSES = ['default_queue', 'local', 'serverless'];
const SERVERS_FAMILY = /^(query|task|exchange|optimizer|node|node-scheduler|http-server|sql|catalog|discovery)\./;

/** Finds a property by its name in any letter case. Throws `BadValue`. */
export function findProperty(written: string): NamedProperty {
  const name = written.toLowerCase();
  const [, warehouse, field] = /^warehouse\.(.*)\.([^.]*)$/.exec(name) ?? [];
  const wanted = warehouse === undefined ? name : `warehouse.${ANY_WAREHOUSE}.${field}`;
  const found = BY_LOWER_CASE.get(wanted.toLowerCase());
  if (found === undefined) {
    const line = findServerLine(name);
    if (line !== undefined) return { name, property: line, warehouse: undefined };
    throw new BadValue(unknown(name));
  }
  const [pattern, property] = found;
  if (warehouse === undefined) return { name: pattern, property, warehouse };
  if (!/^[a-z0-9_-]{1,63}$/.test(warehouse)) {
    throw new BadValue("a warehouse's name is 1 to 63 letters, digits, _ or -");
  }
  if (RESERVED_WAREHOUSES.includes(warehouse)) throw new BadValue(`a warehouse cannot be named ${warehouse}`);
  return { name: forWarehouse(pattern, warehouse), property, warehouse };
}

function unknown(name: string): string {
  const nearest = nearestName(name);
  const misspelt = !/^[\w.-]{1,100}$/.test(name) || !SERVERS_FAMILY.test(name) || distance(name, nearest) <= 3;
  return `unknown property; the nearest is ${nearest}${misspelt ? '' : `. If Trino has it, write ${TO_TRINO}${name}`}`;
}

export function nearestName(name: string): string {
  if (name === 'backend') return forWarehouse('warehouse.NAME.url', FIRST_WAREHOUSE);
  const warehouse = /^[^.]+\.([\w-]{1,63})\./.exec(name)?.[1] ?? FIRST_WAREHOUSE;
  const names = [...Object.keys(PROPERTIES), ...IDENTITY_NAMES].map((pattern) => forWarehouse(pattern, warehouse));
  // A name that lacks only its prefix, such as pool-size, is many edits away from the one that was meant.
  const lastPart = `.${name.split('.').at(-1)?.replaceAll('_', '-')}`;
  const endingAlike = names.filter((each) => each.endsWith(lastPart));
  return closest(name.slice(0, 200), endingAlike.length > 0 ? endingAlike : names);
}
