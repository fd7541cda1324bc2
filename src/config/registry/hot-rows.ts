import type { PropertyGroup } from '../property.js';
import { duration } from '../quantities.js';
import { redisUrl } from '../redis-url.js';
import { boolean, integer, orNone } from '../value-types.js';
import { whyNoKeys } from './statements.js';

export const HOT_ROWS = {
  'hot-rows.merging': {
    type: boolean,
    default: 'true',
    appliesTo: 'warehouse',
    effect: 'Whether increments that meet at one row go to the server as one update.',
    idleBecause: whyNoKeys,
  },
  'hot-rows.max-waiters': {
    type: integer(1, 1_000_000),
    default: '10000',
    appliesTo: 'warehouse',
    effect: 'Statements that may wait in the gateway for one row. The next is refused.',
    idleBecause: whyNoKeys,
  },
  'hot-rows.transactions-per-row': {
    type: orNone(integer(1, 10_000)),
    default: '3',
    appliesTo: 'server',
    effect:
      'Transactions that begin by locking one row and are on the server at once, and at most half of pool-size. The rest wait in the gateway.',
  },
  'counters.redis-url': {
    type: redisUrl,
    whenUnset: 'the redis strategy is refused',
    appliesTo: 'server',
    effect: 'The Redis server that holds the increments of counters with the redis strategy.',
    needsRestart: true,
  },
  'lock-wait.alert-threshold': {
    type: integer(0, 1_000_000),
    default: '5',
    appliesTo: 'server',
    effect: 'More transactions than this waiting for locks on one warehouse raise an alert.',
  },
  'lock-wait.check-interval': {
    type: orNone(duration('100ms', '1h')),
    default: '5s',
    appliesTo: 'server',
    effect: 'How often a warehouse that is in use is asked for its lock waits.',
  },
} as const satisfies PropertyGroup;
