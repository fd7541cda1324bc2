import { EXCHANGE } from './exchange.js';
import { INDEXES } from './indexes.js';
import { MEMORY } from './memory.js';
import { OPTIMIZER } from './optimizer.js';
import { PLAN_CACHE } from './plan-cache.js';
import { RECOVERY } from './recovery.js';
import { REUSE } from './reuse.js';
import { SPILL } from './spill.js';
import { SPLIT_CACHE } from './split-cache.js';
import { TASKS } from './tasks.js';
import { VACUUM } from './vacuum.js';

export const ENGINE_SECTIONS = {
  Memory: MEMORY,
  Spill: SPILL,
  'Buffers and exchange': EXCHANGE,
  'Tasks and scheduling': TASKS,
  Optimizer: OPTIMIZER,
  Recovery: RECOVERY,
  'File indexes': INDEXES,
  'Plan cache': PLAN_CACHE,
  Reuse: REUSE,
  'Auto-vacuum': VACUUM,
  'Split cache': SPLIT_CACHE,
} as const;

export const ENGINE_PROPERTIES = {
  ...MEMORY,
  ...SPILL,
  ...EXCHANGE,
  ...TASKS,
  ...OPTIMIZER,
  ...RECOVERY,
  ...INDEXES,
  ...PLAN_CACHE,
  ...REUSE,
  ...VACUUM,
  ...SPLIT_CACHE,
} as const;
