import { expect } from 'vitest';
import { useStack } from '../support/stack.js';
import { eventually } from '../support/wait.js';

const { withOwnGateway } = useStack();

withOwnGateway(
  'a server that ends right after a session probe leaves no client hanging',
  {},
  async (stage, gateway) => {
    const { a, direct, hold, blocked } = stage;
    await a.ok('SELECT 1');
    const release = await hold('LOCK pg_catalog.pg_depend');
    await a.ok('RESET ALL');
    await blocked(1);
    const pid = await direct.value('SELECT pid FROM pg_locks WHERE NOT granted');
    const state = () => direct.value(`SELECT state FROM pg_stat_activity WHERE pid = ${pid}`);
    // The gateway then reads the probe's answer and the server's last words in one chunk.
    process.kill(gateway.pid as number, 'SIGSTOP');
    await release();
    await eventually(state, 'idle');
    await direct.ok(`SELECT pg_terminate_backend(${pid})`);
    await eventually(state, undefined);
    process.kill(gateway.pid as number, 'SIGCONT');
    const outcome = await a.query('SELECT 1').then(
      ({ code }) => code ?? 'answered',
      () => (a.socket.closed ? 'closed' : 'hung'),
    );
    expect(['answered', 'closed']).toContain(outcome);
  },
);
