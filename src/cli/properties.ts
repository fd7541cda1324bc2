import { nearestName } from '../config/property-names.js';
import { describeProperty, effectOf } from '../config/reference.js';
import { PROPERTIES } from '../config/registry/index.js';
import { findServerLine } from '../config/server-lines.js';

/** Prints the properties whose name or description has the word in it. */
export function properties(word = ''): void {
  const wanted = word.toLowerCase().replace(/^warehouse\.[\w-]+\./, 'warehouse.name.');
  const found = Object.entries(PROPERTIES)
    .filter(([name, property]) => `${name} ${effectOf(name, property)}`.toLowerCase().includes(wanted))
    .map(([name, property]) => describeProperty(name, property));
  const line = found.length === 0 && findServerLine(wanted);
  if (line) found.push(describeProperty(wanted, line));
  if (found.length === 0) throw new Error(`no property matches "${word}"; the nearest is ${nearestName(wanted)}`);
  console.log(found.join('\n\n'));
}
