import { useMutation } from '@tanstack/react-query';
import type { ReactElement } from 'react';
import type { ResponseOf, Workload } from '../data/contract';
import { request } from '../data/request';
import { Button } from '../ui/button';
import { useOverlays } from '../ui/overlays';
import { CancelDialog } from './cancel-dialog';

/** Finds what a workload has in flight, and offers to cancel that. */
export function CancelWorkload({ workload, compact }: { workload: Workload; compact?: boolean }): ReactElement {
  const { open, toast } = useOverlays();
  const { warehouse, user, digest } = workload;
  const find = useMutation({
    mutationFn: (): Promise<ResponseOf<'GET /api/queries'>> =>
      request('GET /api/queries', { query: { warehouse, user, digest, status: 'active', limit: 1000 } }),
    onSuccess: ({ queries }): void =>
      queries.length > 0
        ? open(<CancelDialog queries={queries} />)
        : toast('neutral', 'None of these is in flight now.'),
    onError: (error): void => toast('bad', error.message),
  });
  const isIdle = workload.running + workload.waiting === 0;
  return (
    <Button compact={compact} disabled={isIdle || find.isPending} onClick={(): void => find.mutate()}>
      Cancel…
    </Button>
  );
}
