import { keepPreviousData, type UseQueryResult, useQuery } from '@tanstack/react-query';
import { createContext, useContext } from 'react';
import { useParam } from '../lib/location';
import type { RequestOf, ResponseOf, RouteName } from './contract';
import { request } from './request';

export const FAST_MS = 2000;
export const SLOW_MS = 5000;

/** False while the user holds the page still. Polling also stops by itself in a hidden tab. */
export const LiveContext = createContext(true);

export interface Polling {
  readonly refetchInterval: number | false;
  readonly refetchOnWindowFocus: boolean;
}

export function usePolling(everyMs: number | undefined): Polling {
  const isLive = useContext(LiveContext);
  return { refetchInterval: isLive && (everyMs ?? false), refetchOnWindowFocus: isLive };
}

export function useApi<Name extends RouteName>(
  route: Name,
  parts: RequestOf<Name>,
  everyMs?: number,
): UseQueryResult<ResponseOf<Name>> {
  return useQuery({
    queryKey: [route, parts],
    queryFn: (): Promise<ResponseOf<Name>> => request(route, parts),
    placeholderData: keepPreviousData,
    ...usePolling(everyMs),
  });
}

export type Overview = ResponseOf<'GET /api/overview'>;

/** The shell polls it, and all that use it share that one request. */
export function useOverview(everyMs?: number): UseQueryResult<Overview> {
  return useApi('GET /api/overview', { query: { warehouse: useParam('warehouse') } }, everyMs);
}
