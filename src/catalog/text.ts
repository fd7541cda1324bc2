/** The result is a well-formed copy, so it does not keep a huge original alive. */
export function truncate(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : Buffer.from(`${text.slice(0, maxLength - 1)}…`).toString();
}

/** A user's value as an error message cites it. */
export function cite(value: string): string {
  return `"${truncate(value, 100)}"`;
}
