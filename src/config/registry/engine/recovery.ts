import { filesystemProfile } from '../../filesystem-profile.js';
import { duration } from '../../quantities.js';
import { boolean, integer } from '../../value-types.js';
import { control } from './engine-property.js';

export const RECOVERY = {
  snapshot_enabled: control({
    type: boolean,
    default: 'false',
    sessionName: 'snapshot_enabled',
    effects: { trino: 'Retries the tasks of a lost worker.' },
  }),
  'hetu.experimental.snapshot.profile': control({
    type: filesystemProfile,
    effects: { trino: 'Names the shared folder that holds the output of tasks.' },
  }),
  'hetu.snapshot.maxRetries': control({
    type: integer(0, 126),
    default: '10',
    sessionName: 'snapshot_max_retries',
    effects: { trino: 'Retries of one task.' },
  }),
  'hetu.snapshot.retryTimeout': control({
    type: duration('1ms', '24h'),
    default: '10m',
    sessionName: 'snapshot_retry_timeout',
    effects: {},
  }),
} as const;
