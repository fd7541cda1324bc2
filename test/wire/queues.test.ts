import { expect } from 'vitest';
import { onEachEngine } from '../support/engines.js';
import { query, SYNC, unnamed } from '../support/messages.js';

const SCAN = 'SELECT count(*) FROM notes';
const WRITE = 'INSERT INTO notes VALUES (1), (2)';

onEachEngine((test) => {
  test('a long wait brings a notice', async (desk) => {
    await desk.queue(1, -1);
    await desk.occupy();
    desk.a.send(query(WRITE));
    expect((await desk.a.until('NoticeResponse')).field('NoticeResponse', 'M')).toContain('init_warehouse');
  });

  test('a refusal in a batch gives one error, skips to Sync and undoes the batch', async ({ a, queue }) => {
    await queue(0, 0, { command_tag: 'DELETE' });
    const reply = await a.ask(unnamed(WRITE), unnamed('DELETE FROM items'), unnamed(WRITE), SYNC);
    expect(reply).toMatchObject({ code: '53000', status: 'I' });
    expect(reply.kinds.slice(reply.kinds.indexOf('ErrorResponse'))).toEqual(['ErrorResponse', 'ReadyForQuery']);
    expect(await a.value(SCAN)).toBe('0');
  });

  test('a refusal in a transaction aborts it', async ({ a, queue }) => {
    await queue(0, 0, { command_tag: 'DELETE' });
    for (const before of [[], [WRITE]]) {
      for (const refused of [query('DELETE FROM items'), Buffer.concat([unnamed('DELETE FROM items'), SYNC])]) {
        await a.ok('BEGIN', ...before);
        expect(await a.ask(refused)).toMatchObject({ code: '53000', status: 'E' });
        expect(await a.error(SCAN)).toBe('25P02');
        expect((await a.ok('COMMIT')).tags).toEqual(['ROLLBACK']);
      }
    }
    expect(await a.value(SCAN)).toBe('0');
  });
});
