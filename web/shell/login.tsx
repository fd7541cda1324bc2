import { useMutation } from '@tanstack/react-query';
import { type ReactElement, type SyntheticEvent, useEffect, useState } from 'react';
import type { Session } from '../data/contract';
import { changeSession } from '../data/query-client';
import { request } from '../data/request';
import { Button } from '../ui/button';
import { TextField } from '../ui/fields';
import { ErrorNotice } from '../ui/notice';
import { Brand } from './brand';

export function Login(): ReactElement {
  const [user, setUser] = useState('');
  const [password, setPassword] = useState('');
  const [warehouse, setWarehouse] = useState('');
  const [database, setDatabase] = useState('');
  const body = { user, password, warehouse: warehouse || undefined, database: database || undefined };
  const login = useMutation({
    mutationFn: (): Promise<Session> => request('POST /api/session', { body }),
    onSuccess: changeSession,
  });
  useEffect(() => {
    document.title = 'Log in · Sluice';
  }, []);
  const submit = (event: SyntheticEvent): void => {
    event.preventDefault();
    login.mutate();
  };
  return (
    <div className="login stack">
      <Brand />
      <form className="card stack" onSubmit={submit}>
        <div>
          <h1>Log in</h1>
          <p className="muted">Use your database account.</p>
        </div>
        <TextField label="User" autoComplete="username" autoFocus required value={user} onChange={setUser} />
        <TextField
          label="Password"
          type="password"
          autoComplete="current-password"
          required
          value={password}
          onChange={setPassword}
        />
        <details>
          <summary className="muted small">Another warehouse or database</summary>
          <div className="stack tight">
            <TextField label="Warehouse" placeholder="Your default" value={warehouse} onChange={setWarehouse} />
            <TextField label="Database" placeholder="The warehouse's own" value={database} onChange={setDatabase} />
          </div>
        </details>
        {login.error && <ErrorNotice error={login.error} />}
        <Button submits look="primary" disabled={login.isPending}>
          Log in
        </Button>
      </form>
    </div>
  );
}
