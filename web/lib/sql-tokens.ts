export interface Token {
  readonly start: number;
  readonly text: string;
  readonly kind: 'comment' | 'string' | 'number' | 'keyword' | undefined;
}

const KEYWORDS = new Set(
  `all alter and as asc begin between by call case commit conflict copy create delete desc distinct do drop else end
   exists explain false for from group having in inner insert into is join left like limit merge not null offset on or
   order over overwrite returning rollback select set table then true union update using values view when where with`.split(
    /\s+/,
  ),
);

const TOKEN = /(--.*|\/\*[\s\S]*?(?:\*\/|$))|('[^']*'?)|(\d[\d.]*)|"[^"]*"?|`[^`]*`?|[\w$]+/g;

/** Good enough for colours, in any dialect. The tokens' texts add up to the whole of `sql`. */
export function sqlTokens(sql: string): Token[] {
  const tokens: Token[] = [];
  let start = 0;
  for (const { 0: text, 1: comment, 2: string, 3: number, index } of sql.matchAll(TOKEN)) {
    const isKeyword = KEYWORDS.has(text.toLowerCase());
    const kind = comment ? 'comment' : string ? 'string' : number ? 'number' : isKeyword ? 'keyword' : undefined;
    if (!kind) continue;
    if (index > start) tokens.push({ start, text: sql.slice(start, index), kind: undefined });
    tokens.push({ start: index, text, kind });
    start = index + text.length;
  }
  if (start < sql.length) tokens.push({ start, text: sql.slice(start), kind: undefined });
  return tokens;
}

/** A digest's text has a space between any two tokens. This closes them up as a person would write them. */
export function tidy(normalized: string): string {
  return normalized.replace(/"[^"]*"|`[^`]*`|([\w$]+) \( ?| ?(?:\.|::) ?| [,)]|\( /g, (text, word?: string) => {
    if (word) return KEYWORDS.has(word) ? `${word} (` : `${word}(`;
    return /^["`]/.test(text) ? text : text.trim();
  });
}
