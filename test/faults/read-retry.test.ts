import { describe, expect, onTestFinished, test } from 'vitest';
import { reaches } from '../support/activity.js';
import { startGateway } from '../support/gateway.js';
import { startMysql } from '../support/mysql-server.js';
import { MysqlTalker } from '../support/mysql-talker.js';
import { startPostgres } from '../support/postgres.js';
import { WireClient } from '../support/wire-client.js';

describe.each(['postgres', 'mysql'])('%s', (engine) => {
  test('reads outlive a restart and a crash of their server, within their time limit', async () => {
    const server = await (engine === 'mysql' ? startMysql() : startPostgres());
    await server.query('CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)');
    const gateway = await startGateway({ backend: server, set: { snapshot_enabled: true } });
    onTestFinished(async () => void (await Promise.all([gateway.stop(), server.stop()])));
    const [front, Client] = engine === 'mysql' ? [gateway.mysql, MysqlTalker] : [gateway, WireClient];
    const [a, b, c, d] = await Promise.all([1, 2, 3, 4].map(() => Client.connect(front, {})));
    const sleep = engine === 'mysql' ? 'SLEEP(1) = 0' : "pg_sleep(1)::text = ''";
    const [slow, point] = [`SELECT id FROM t WHERE ${sleep} AND id > $1`, 'SELECT id FROM t WHERE id = 2'];
    await d.ok("SET snapshot_retry_timeout = '200ms'");

    for (const stop of [() => server.shutDown(), () => server.kill()]) {
      await b.ok(point);
      const running = a.extended(slow, ['0']);
      await reaches(front, a, 'running');
      await stop();
      const arriving = [b.query(point), c.query('SELECT count(*) FROM t')];
      expect((await d.query(point)).errorText).toContain('snapshot_retry_timeout = 200ms');
      await server.start();
      const replies = await Promise.all([running, ...arriving]);
      expect(replies.map((reply) => reply.errorText ?? reply.column)).toEqual([['1', '2'], ['2'], ['2']]);
      expect(await d.value(point)).toBe('2');
    }
    gateway.assertSound();
  });
});
