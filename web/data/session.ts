import { createContext, useContext } from 'react';
import type { Session } from './contract';

export const SessionContext = createContext<Session | null>(null);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error('This part of the console is drawn only after a login.');
  return session;
}
