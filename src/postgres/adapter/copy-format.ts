import { SqlError } from '../../errors.js';

export interface CopyFormat {
  readonly csv: boolean;
  readonly header: boolean;
  readonly delimiter: string;
  readonly nullText: string;
  readonly quote: string;
}

const KNOWN: readonly string[] = ['format', 'header', 'delimiter', 'null', 'quote', 'escape', 'encoding', 'freeze'];

export function copyFormat(options: ReadonlyMap<string, string>): CopyFormat {
  const format = options.get('format')?.toLowerCase() ?? 'text';
  const csv = format === 'csv';
  const header = options.get('header')?.toLowerCase() ?? 'false';
  const quote = options.get('quote') ?? '"';
  const refused = [
    ...[...options.keys()].filter((name) => !KNOWN.includes(name)),
    !csv && format !== 'text' && `format ${format}`,
    !/^(true|on|1|false|off|0)$/.test(header) && `header ${header}`,
    !/^utf-?8$/i.test(options.get('encoding') ?? 'utf8') && 'encoding other than UTF8',
    (options.get('escape') ?? quote) !== quote && 'escape other than the quote',
    !csv && options.has('quote') && 'quote outside CSV',
  ].find(Boolean);
  if (refused) throw new SqlError('0A000', `COPY option ${refused} is not supported on this warehouse`);
  const delimiter = options.get('delimiter') ?? (csv ? ',' : '\t');
  if (![delimiter, quote].every((mark) => /^[^\n\r\\.a-z0-9\x80-\uffff]$/.test(mark)) || delimiter === quote) {
    throw new SqlError('22023', 'COPY delimiter and quote must be two different one-byte punctuation characters');
  }
  const nullText = options.get('null') ?? (csv ? '' : '\\N');
  return { csv, header: /^(true|on|1)$/.test(header), delimiter, nullText, quote };
}

/** A one-byte character as it goes into a pattern. */
function literal(mark: string): string {
  return `\\x${mark.charCodeAt(0).toString(16).padStart(2, '0')}`;
}

export const CONTROLS: Readonly<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

export function lineWriter({ csv, delimiter, nullText, quote }: CopyFormat): (fields: (string | null)[]) => string {
  const needsQuotes = new RegExp(`[\\n\\r${literal(delimiter)}${literal(quote)}]|^\\\\\\.$`);
  const needsEscape = new RegExp(`[\\x08-\\x0d\\\\${literal(delimiter)}]`, 'g');
  const letters = new Map(Object.entries(CONTROLS).map(([letter, control]) => [control, letter]));
  const write = (text: string): string => {
    if (!csv) return text.replace(needsEscape, (mark) => `\\${letters.get(mark) ?? mark}`);
    return text === nullText || needsQuotes.test(text) ? quote + text.split(quote).join(quote + quote) + quote : text;
  };
  return (fields) => `${fields.map((field) => (field === null ? nullText : write(field))).join(delimiter)}\n`;
}
