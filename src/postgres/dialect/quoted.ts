/** A qualified name as SQL. Parts that are not known are left out. */
export function quoted(...names: (string | undefined)[]): string {
  return names.flatMap((name) => (name === undefined ? [] : `"${name.replaceAll('"', '""')}"`)).join('.');
}
