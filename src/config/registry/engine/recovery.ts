import { filesystemProfile } from '../../filesystem-profile.js';
import { duration } from '../../quantities.js';
import { boolean, integer } from '../../value-types.js';
import { control } from './engine-property.js';

const RUNS_AGAIN = 'A read that has sent no rows is run again when its server is lost.';
const RETRIES = 'Retries of one read.';
const PATIENCE = 'How long a read waits for its server to come back.';

export const RECOVERY = {
  snapshot_enabled: control({
    type: boolean,
    default: 'false',
    sessionName: 'snapshot_enabled',
    effects: {
      trino: 'Retries the tasks of a lost worker. query.max-memory-per-node then no longer applies.',
      postgres: RUNS_AGAIN,
      mysql: RUNS_AGAIN,
    },
  }),
  'hetu.experimental.snapshot.profile': control({
    type: filesystemProfile,
    effects: { trino: 'Names the shared folder that holds the output of tasks.' },
  }),
  'hetu.snapshot.maxRetries': control({
    type: integer(0, 126),
    default: '10',
    sessionName: 'snapshot_max_retries',
    effects: { trino: 'Retries of one task.', postgres: RETRIES, mysql: RETRIES },
  }),
  'hetu.snapshot.retryTimeout': control({
    type: duration('1ms', '24h'),
    default: '10m',
    sessionName: 'snapshot_retry_timeout',
    effects: {
      trino: 'The longest pause before a retry, and how long a task waits for a worker.',
      postgres: PATIENCE,
      mysql: PATIENCE,
    },
  }),
} as const;
