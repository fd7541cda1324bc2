/** A name as SQL, in any `sql_mode`. */
export function quoted(name: string): string {
  return `\`${name.replaceAll('`', '``')}\``;
}
