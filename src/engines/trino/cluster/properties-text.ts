import { escapeKey, escapeValue } from 'properties-file/escape';

export type Lines = Iterable<readonly [name: string, value: string | number | boolean]>;

/** A later line of the same name wins. Trino reads such files as Latin-1, so everything else is escaped. */
export function propertiesText(lines: Lines): string {
  return [...new Map(lines)]
    .map(([name, value]) => `${escapeKey(name, true)}=${plainer(escapeValue(`${value}`, true))}\n`)
    .join('');
}

/** Within a value these marks mean nothing, and URLs read better without the backslash. */
function plainer(escaped: string): string {
  return escaped.replace(/\\(.)/g, (pair, mark: string) => (':=#!'.includes(mark) ? mark : pair));
}
