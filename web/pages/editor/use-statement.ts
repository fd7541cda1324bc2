import { skipToken, type UseQueryResult, useQuery } from '@tanstack/react-query';
import type { Statement } from '../../data/contract';
import { hasStatus, request } from '../../data/request';

const POLL_MS = 500;

export const statementKey = (id: string | undefined): readonly unknown[] => ['GET /api/statements/:id', id];

export function isUnderWay(statement: Statement | undefined): boolean {
  return statement?.status === 'running' || statement?.status === 'waiting';
}

/** Follows a statement until it ends. */
export function useStatement(id: string | undefined): UseQueryResult<Statement> {
  return useQuery({
    queryKey: statementKey(id),
    queryFn: id ? (): Promise<Statement> => request('GET /api/statements/:id', { params: { id } }) : skipToken,
    refetchInterval: ({ state }): number | false => isUnderWay(state.data) && !hasStatus(state.error, 404) && POLL_MS,
  });
}
