/** Names that belong to features which this version lacks. One that ends in a dot stands for its whole family. */
const UNSUPPORTED = [
  'cluster.redis-url',
  // openLooKeng's
  'join-distribution-type',
  'redistribute-writes',
  'regex-library',
  'snapshot_enabled',
  'auto-vacuum.',
  'cte.',
  'exchange.client-threads',
  'exchange.concurrent-request-multiplier',
  'exchange.max-buffer-size',
  'experimental.',
  'hetu.',
  'memory.',
  'node-scheduler.',
  'optimizer.',
  'query.max-memory',
  'query.max-memory-per-node',
  'query.max-total-memory',
  'query.max-total-memory-per-node',
  're2j.',
  'task.',
];

export function isUnsupported(pattern: string): boolean {
  return UNSUPPORTED.some((name) => (name.endsWith('.') ? pattern.startsWith(name) : pattern === name));
}
