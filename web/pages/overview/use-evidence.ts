import { useQuery } from '@tanstack/react-query';
import type { RequestOf, ResponseOf } from '../../data/contract';
import { request } from '../../data/request';
import { useSession } from '../../data/session';
import { FAST_MS, type Overview, SLOW_MS, usePolling } from '../../data/use-api';
import { useParam } from '../../lib/location';
import type { Evidence } from './findings';
import { HOT_ROW_WAITERS } from './findings/of-rows';
import { useHistory } from './use-history';

/** Rows and locks are asked for only while the overview points to them, so a calm gateway pays nothing for them. */
export function useEvidence(overview: Overview): Evidence {
  const hasCrowdedWrite = overview.workloads.some(
    ({ query, running, waiting }) => running + waiting >= HOT_ROW_WAITERS && /^(update|insert)/i.test(query),
  );
  const locked = overview.alerts.filter(({ kind }) => kind === 'lock-waits').map(({ warehouse }) => warehouse);
  const reports = useWhile(locked.length > 0, 'GET /api/lock-waits', SLOW_MS)?.reports ?? [];
  return {
    overview,
    history: useHistory('5m').data,
    hotRows: useWhile(hasCrowdedWrite, 'GET /api/hot-rows', FAST_MS)?.rows ?? [],
    lockReports: reports.filter(({ warehouse }) => locked.includes(warehouse)),
  };
}

function useWhile<Name extends 'GET /api/hot-rows' | 'GET /api/lock-waits'>(
  isWanted: boolean,
  route: Name,
  everyMs: number,
): ResponseOf<Name> | undefined {
  const parts = { query: { warehouse: useParam('warehouse'), limit: 3 } } as RequestOf<Name>;
  const enabled = useSession().is_admin && isWanted;
  const { data } = useQuery({
    queryKey: [route, parts],
    queryFn: (): Promise<ResponseOf<Name>> => request(route, parts),
    enabled,
    ...usePolling(everyMs),
  });
  return enabled ? data : undefined;
}
