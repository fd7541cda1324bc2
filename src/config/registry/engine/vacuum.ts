import { duration } from '../../quantities.js';
import { boolean, integer } from '../../value-types.js';
import { control } from './engine-property.js';

export const VACUUM = {
  'auto-vacuum.enabled': control({
    type: boolean,
    default: 'false',
    effects: {},
  }),
  'auto-vacuum.scan.interval': control({
    type: duration('15s', '24h'),
    default: '10m',
    effects: {},
  }),
  'auto-vacuum.scan.threads': control({
    type: integer(1, 16),
    default: '3',
    effects: {},
  }),
} as const;
