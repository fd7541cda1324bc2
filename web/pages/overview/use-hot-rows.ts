import { useQuery } from '@tanstack/react-query';
import type { HotRow, ResponseOf } from '../../data/contract';
import { request } from '../../data/request';
import { useSession } from '../../data/session';
import { FAST_MS, type Overview, usePolling } from '../../data/use-api';
import { useParam } from '../../lib/location';
import { HOT_ROW_WAITERS } from './findings';

/** Asks for the busiest rows only while many copies of one write are in flight. */
export function useHotRows({ workloads }: Overview): readonly HotRow[] {
  const parts = { query: { warehouse: useParam('warehouse'), limit: 3 } };
  const enabled =
    useSession().is_admin &&
    workloads.some(
      ({ query, running, waiting }) => running + waiting >= HOT_ROW_WAITERS && /^(update|insert)/i.test(query),
    );
  const { data } = useQuery({
    queryKey: ['GET /api/hot-rows', parts],
    queryFn: (): Promise<ResponseOf<'GET /api/hot-rows'>> => request('GET /api/hot-rows', parts),
    enabled,
    ...usePolling(FAST_MS),
  });
  return (enabled && data?.rows) || [];
}
