import { X } from 'lucide-react';
import type { ReactElement } from 'react';
import { useSession } from '../../data/session';
import { useOverview } from '../../data/use-api';
import { type Params, setParams, useChoice, useParam } from '../../lib/location';
import { Button } from '../../ui/button';
import { Segmented, SelectField, TextField } from '../../ui/fields';

const STATUSES = {
  all: 'All',
  running: 'Running',
  waiting: 'Waiting',
  succeeded: 'Succeeded',
  failed: 'Failed',
} as const;
export type Status = keyof typeof STATUSES;

export interface Filter {
  readonly warehouse: string | undefined;
  readonly queue: string | undefined;
  readonly user: string | undefined;
  readonly digest: string | undefined;
}

export function useStatus(): Status {
  return useChoice<Status>('status', ['all', 'running', 'waiting', 'succeeded', 'failed']);
}

export function useFilter(): Filter {
  const digest = useParam('digest')?.trim().toLowerCase();
  return {
    warehouse: useParam('warehouse'),
    queue: useParam('queue'),
    user: useParam('user'),
    digest: digest && /^[0-9a-f]{32}$/.test(digest) ? digest : undefined,
  };
}

/** A new filter starts again from the newest statements. */
const narrow = (params: Params): void => setParams({ ...params, before: null });

export function Filters(): ReactElement {
  const { is_admin: isAdmin } = useSession();
  const overview = useOverview().data;
  const { queue, user, digest } = useFilter();
  const typedDigest = useParam('digest');
  const status = useStatus();
  const users = [...new Set(overview?.workloads.map((each) => each.user))].toSorted();
  return (
    <search className="stack tight" aria-label="Filters">
      <div className="row baseline">
        <Segmented
          label="Status"
          options={STATUSES}
          value={status}
          onChange={(next): void => narrow({ status: next === 'all' ? null : next })}
        />
        <SelectField
          label="Queue"
          none="Any"
          options={overview?.queues.map(({ name }) => name) ?? []}
          value={queue ?? ''}
          onChange={(next): void => narrow({ queue: next })}
        />
        {isAdmin && (
          <TextField
            label="User"
            placeholder="Any"
            suggestions={users}
            value={user ?? ''}
            onChange={(next): void => narrow({ user: next })}
          />
        )}
        <TextField
          label="Digest"
          placeholder="Any"
          aria-invalid={Boolean(typedDigest && !digest)}
          value={typedDigest ?? ''}
          onChange={(next): void => narrow({ digest: next })}
        />
        <Button
          look="quiet"
          icon={X}
          disabled={!(queue || user || typedDigest || status !== 'all')}
          onClick={(): void => narrow({ queue: null, user: null, digest: null, status: null })}
        >
          Clear filters
        </Button>
      </div>
      {typedDigest && !digest && (
        <p className="hint">A digest has 32 hexadecimal digits. Until then it filters nothing.</p>
      )}
    </search>
  );
}
