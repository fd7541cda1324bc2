import { MutationCache, QueryCache, QueryClient } from '@tanstack/react-query';
import type { Session } from './contract';
import { hasStatus } from './request';

export const SESSION_KEY = ['session'] as const;

function onError(error: Error): void {
  if (hasStatus(error, 401) && queryClient.getQueryData(SESSION_KEY)) changeSession(null);
}

export const queryClient = new QueryClient({
  queryCache: new QueryCache({ onError }),
  mutationCache: new MutationCache({ onError }),
  defaultOptions: {
    // The next poll is the retry. A gateway on loopback answers even when the browser thinks itself offline.
    queries: { retry: false, networkMode: 'always', gcTime: 60_000 },
    mutations: { networkMode: 'always', gcTime: 0 },
  },
});

/** Nothing that one account fetched may be shown to the next. */
export function changeSession(session: Session | null): void {
  queryClient.removeQueries({ predicate: ({ queryKey }): boolean => queryKey[0] !== SESSION_KEY[0] });
  queryClient.setQueryData(SESSION_KEY, session);
}

/** Fetches again all that is on the page, after a change. */
export function refresh(): Promise<void> {
  return queryClient.invalidateQueries({ predicate: ({ queryKey }): boolean => /^GET /.test(String(queryKey[0])) });
}
