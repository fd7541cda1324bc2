import type { PropertyGroup } from '../property.js';
import { redisUrl } from '../redis-url.js';
import { string } from '../value-types.js';

export const CLUSTER = {
  'cluster.redis-url': {
    type: redisUrl,
    whenUnset: 'the gateway works alone',
    appliesTo: 'gateway',
    needsRestart: true,
    effect: 'Gateways that name the same Redis database share definitions and limits.',
  },
  'cluster.gateway-name': {
    type: string,
    whenUnset: "the machine's name and port",
    appliesTo: 'gateway',
    needsRestart: true,
    effect: 'What system tables and the console call this gateway.',
  },
} as const satisfies PropertyGroup;
