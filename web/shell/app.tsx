import './shell.css';
import { useQuery } from '@tanstack/react-query';
import type { ReactElement } from 'react';
import type { Session } from '../data/contract';
import { SESSION_KEY } from '../data/query-client';
import { hasStatus, request } from '../data/request';
import { SessionContext } from '../data/session';
import { Loaded } from '../ui/states';
import { Login } from './login';
import { Shell } from './shell';

async function findSession(): Promise<Session | null> {
  try {
    return await request('GET /api/session', {});
  } catch (error) {
    if (hasStatus(error, 401)) return null;
    throw error;
  }
}

export function App(): ReactElement {
  const session = useQuery({ queryKey: SESSION_KEY, queryFn: findSession, staleTime: Number.POSITIVE_INFINITY });
  if (!session.data) {
    return (
      <main className="doorstep">
        <Loaded from={session}>{(): ReactElement => <Login />}</Loaded>
      </main>
    );
  }
  return (
    <SessionContext value={session.data}>
      <Shell />
    </SessionContext>
  );
}
