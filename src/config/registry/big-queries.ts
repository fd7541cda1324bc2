import { serverUrl } from '../backend-url.js';
import type { Config } from '../config.js';
import type { PropertyGroup } from '../property.js';
import { duration } from '../quantities.js';
import { integer } from '../value-types.js';

function whyNobodyMoves({ serverless, warehouses }: Config): string | undefined {
  const kind = serverless.backend?.kind;
  if (kind === undefined || [...warehouses.values()].some(({ backend }) => backend.kind === kind)) return undefined;
  return `it is a ${kind}:// URL, and no warehouse has one`;
}

export const BIG_QUERIES = {
  'serverless.url': {
    type: serverUrl,
    whenUnset: 'big queries run on a separate pool on their own warehouse',
    appliesTo: 'server',
    alsoOnTrino: true,
    effect:
      'A server with the same data, such as a replica, that big reads move to. Clients log in there as themselves.',
    idleBecause: whyNobodyMoves,
  },
  'serverless.slots': {
    type: integer(1, 10_000),
    whenUnset: '4 with serverless.url, else 2',
    appliesTo: 'gateway',
    effect: 'Statements that run on serverless at once.',
  },
  'serverless.catch-up-timeout': {
    type: duration('0ms', '1h'),
    default: '2s',
    appliesTo: 'server',
    effect:
      "How long a replica may take to replay the warehouse's writes. After that a big read runs on the warehouse.",
  },
} as const satisfies PropertyGroup;
