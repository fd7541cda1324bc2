import { boolean, integer } from '../../value-types.js';
import { control } from './engine-property.js';

export const PLAN_CACHE = {
  'hetu.executionplan.cache.enabled': control({
    type: boolean,
    default: 'false',
    effects: {},
  }),
  'hetu.executionplan.cache.limit': control({
    type: integer(1, 1_000_000),
    default: '10000',
    effects: {},
  }),
  'hetu.executionplan.cache.timeout': control({
    type: integer(1, 2 ** 31 - 1),
    default: '86400000',
    effects: {},
  }),
} as const;
