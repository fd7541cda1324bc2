import { nearestName } from '../config/property-names.js';
import { describeProperty } from '../config/reference.js';
import { PROPERTIES } from '../config/registry/index.js';

/** Prints the properties whose name or description has the word in it. */
export function properties(word = ''): void {
  const wanted = word.toLowerCase().replace(/^warehouse\.[\w-]+\./, 'warehouse.name.');
  const found = Object.entries(PROPERTIES)
    .filter(([name, { effect }]) => `${name} ${effect}`.toLowerCase().includes(wanted))
    .map(([name, property]) => describeProperty(name, property));
  if (found.length === 0) throw new Error(`no property matches "${word}"; the nearest is ${nearestName(wanted)}`);
  console.log(found.join('\n\n'));
}
