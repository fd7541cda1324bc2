export const MASK = '********';
/** A message about a text with more secrets than this is masked whole. */
export const MAX_SECRETS = 1000;

/** Inside a string or a comment: a connection string's password, a URL's, or that of nested SQL. */
const EMBEDDED: readonly RegExp[] = [
  /(?:password|pwd|secret)\s*(?:=\s*)?e?'+((?:[^'\\]|\\.|''){1,1000})/gis,
  /(?:password|pwd|secret)\s*\$\w{0,63}\$([^$]{1,1000})/gi,
  /(?:password|pwd|secret)\s*=\s*([^\s'&;]+)/gi,
  /:\/\/[^\s/:@]*:([^\s/]+)@/g,
];

export function embeddedSecrets(value: string): string[] {
  return EMBEDDED.flatMap((pattern) => Array.from(value.matchAll(pattern), ([, secret = '']) => secret));
}

/** The forms in which a server may repeat a token that is or holds a secret. */
export function spellingsOf(written: string, value: string): string[] {
  const inner = embeddedSecrets(value).flatMap((secret) => [secret, secret.replaceAll("''", "'")]);
  const quoted = Array.from(value.matchAll(/'([^']+)(?:'|$)/g), ([, string = '']) => string);
  return [written, value, ...inner, ...quoted].filter((secret) => secret.trim() !== '');
}

export function maskSecrets(message: string, secrets: Iterable<string>): string {
  // NUL stands in for the mask until the end, so that no secret is looked for in a mask.
  const longestFirst = [...secrets].sort((a, b) => b.length - a.length);
  return longestFirst.reduce((scrubbed, secret) => scrubbed.replaceAll(secret, '\0'), message).replaceAll('\0', MASK);
}
