/** Names that belong to features which this version lacks. */
const UNSUPPORTED = ['cluster.redis-url'];

export function isUnsupported(pattern: string): boolean {
  return UNSUPPORTED.includes(pattern);
}
