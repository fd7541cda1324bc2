const PART = /("(?:[^"]|"")+"|`(?:[^`]|``)+`|[^."\s]+)/.source;
const PATTERN = new RegExp(`^${PART}(?:\\.${PART})?(?:\\.${PART})?$`);

/** The parts of `[[database.]schema.]table`, folded as SQL folds them. Undefined if it is no such name. */
export function parseTablePattern(text: string): string[] | undefined {
  return PATTERN.exec(text)
    ?.slice(1)
    .filter((part) => part !== undefined)
    .map((part) => unquote(part) ?? fold(part));
}

export function fold(name: string): string {
  return name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

export function formatTablePattern(parts: readonly string[]): string {
  return parts.map((part) => (/^`|[A-Z."\s]/.test(part) ? `"${part.replaceAll('"', '""')}"` : part)).join('.');
}

/** Undefined unless the text is an identifier in quotes or backticks. */
export function unquote(text: string): string | undefined {
  const [, quote, name] = /^(["`])(.+)\1$/s.exec(text) ?? [];
  return quote && name?.replaceAll(quote + quote, quote);
}
