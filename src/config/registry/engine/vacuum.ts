import { duration } from '../../quantities.js';
import { boolean, integer } from '../../value-types.js';
import { control } from './engine-property.js';

export const VACUUM = {
  'auto-vacuum.enabled': control({
    type: boolean,
    default: 'false',
    effects: {
      gateway: "Finds the tables that need it, and runs their engine's own maintenance while no statement waits.",
    },
  }),
  'auto-vacuum.scan.interval': control({
    type: duration('15s', '24h'),
    default: '10m',
    effects: { gateway: 'The time between two searches.' },
  }),
  'auto-vacuum.scan.threads': control({
    type: integer(1, 16),
    default: '3',
    effects: { gateway: 'Tables that are maintained at once, over all warehouses.' },
  }),
} as const;
