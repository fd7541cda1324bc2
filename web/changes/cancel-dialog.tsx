import { useMutation } from '@tanstack/react-query';
import type { ReactElement } from 'react';
import type { Query } from '../data/contract';
import { refresh } from '../data/query-client';
import { hasStatus, request } from '../data/request';
import { count, duration, plural } from '../lib/format';
import { FormDialog } from '../ui/form-dialog';
import { useOverlays } from '../ui/overlays';
import { SqlBlock } from '../ui/sql';

/** Gives how many were still there to cancel. */
async function cancelAll(queries: readonly Query[]): Promise<number> {
  let cancelled = 0;
  // Waiters go first, or each cancel of a running statement would let one of them start.
  for (const { id } of queries.toSorted((a, b) => Number(a.status === 'running') - Number(b.status === 'running'))) {
    try {
      await request('POST /api/queries/:id/cancel', { params: { id } });
      cancelled++;
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
  }
  return cancelled;
}

/** Rows of a live table move, so the user sees what is about to be cancelled. */
export function CancelDialog({ queries }: { queries: readonly Query[] }): ReactElement {
  const { close, toast } = useOverlays();
  const cancel = useMutation({
    mutationFn: cancelAll,
    onSuccess: (cancelled): void => {
      close();
      if (cancelled > 0) toast('good', `Cancelled ${plural(cancelled, 'statement')}.`);
      else toast('neutral', 'Nothing was cancelled: it had already ended.');
    },
    onSettled: (): void => void refresh(),
  });
  const isOne = queries.length === 1;
  return (
    <FormDialog
      isDangerous
      title={isOne ? 'Cancel this statement?' : `Cancel ${count(queries.length)} statements?`}
      verb={isOne ? 'Cancel statement' : 'Cancel statements'}
      disabled={cancel.isPending}
      error={cancel.error}
      onSubmit={(): void => cancel.mutate(queries)}
    >
      {groupsOf(queries).map(({ oldest, size }) => (
        <div key={oldest.id} className="stack tight">
          <p>
            {size > 1 ? `${count(size)} like this from` : 'From'} <strong>{oldest.user}</strong>, in flight for{' '}
            {size > 1 && 'up to '}
            {duration(oldest.duration_ms)}:
          </p>
          <SqlBlock sql={oldest.query} />
        </div>
      ))}
      <p className="muted">The client gets an error and keeps its connection. It may well send the statement again.</p>
    </FormDialog>
  );
}

interface Group {
  readonly oldest: Query;
  size: number;
}

function groupsOf(queries: readonly Query[]): Group[] {
  const groups = new Map<string, Group>();
  for (const query of queries.toSorted((a, b) => b.duration_ms - a.duration_ms)) {
    const key = `${query.digest} ${query.user}`;
    const group = groups.get(key) ?? { oldest: query, size: 0 };
    group.size++;
    groups.set(key, group);
  }
  return [...groups.values()];
}
