export interface Token {
  readonly text: string;
  /** Quotes take the special meaning from a keyword. */
  readonly quoted: boolean;
}

/** One token, or several joined by commas. */
export type Field = readonly [Token, ...Token[]];

/** Splits one pg_hba.conf record, up to its comment. */
export function splitFields(record: string): Field[] {
  const fields: [Token, ...Token[]][] = [];
  let inList = false;
  for (const [piece] of record.matchAll(/(?:"[^"]*"|[^\s,"#])+|[,"#]/g)) {
    if (piece === '#') break;
    if (piece === '"') throw new Error('a double quote is not closed');
    if (piece !== ',') {
      const text = piece.replace(/"((?:[^"]|"")*)"/g, (_, inner: string) => inner.replaceAll('""', '"'));
      const token = { text, quoted: piece.startsWith('"') };
      const list = inList ? fields.at(-1) : undefined;
      if (list) list.push(token);
      else fields.push([token]);
    }
    inList = piece === ',';
  }
  return fields;
}
