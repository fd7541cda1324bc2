import { setTimeout as delay } from 'node:timers/promises';
import { csvOf } from '../../editor/csv.js';
import { ApiError } from '../api-error.js';
import type { STATEMENT_ROUTES } from '../contract/statements.js';
import type { Handlers } from '../handler.js';

const LISTED_SQL = 2048;

export const STATEMENT_HANDLERS: Handlers<keyof typeof STATEMENT_ROUTES> = {
  'POST /api/statements': async ({ statements, caller, body }) => {
    const statement = await statements.start(caller, body.sql, body.database);
    if (body.wait_ms > 0) await Promise.race([statement.ended, delay(body.wait_ms, undefined, { ref: false })]);
    return statement.describe();
  },
  'GET /api/statements': ({ statements, caller }) => ({
    statements: statements.visibleTo(caller).map((statement) => statement.describe(LISTED_SQL)),
  }),
  'GET /api/statements/:id': ({ statements, caller, params }) => statements.find(caller, params.id).describe(),
  'GET /api/statements/:id/rows': ({ statements, sources, caller, params, query: { offset, limit } }) => {
    const { result } = statements.find(caller, params.id);
    const rows = result.page(offset, limit, sources.config().http.maxPageBytes);
    return { rows, next_offset: offset + rows.length < result.rowCount ? offset + rows.length : null };
  },
  'GET /api/statements/:id/csv': ({ statements, sources, caller, params, reply }) => {
    const { id, status, owner, result } = statements.find(caller, params.id);
    if (status !== 'succeeded')
      throw new ApiError(409, `the statement has not succeeded: it is ${status}`, { field: 'id' });
    if (result.columns.length === 0) throw new ApiError(409, 'the statement returned no table', { field: 'id' });
    sources.log.info({ user: caller.facts.user, address: caller.address, owner: owner.user, id }, 'result downloaded');
    // The name is the only place where a file can say that it is not the whole result.
    const name = `result-${id.slice(0, 8)}${result.isTruncated ? '-truncated' : ''}.csv`;
    reply.type('text/csv; charset=utf-8').header('content-disposition', `attachment; filename="${name}"`);
    return csvOf(result);
  },
  'POST /api/statements/:id/cancel': ({ statements, sources, caller, params }) => {
    const statement = statements.find(caller, params.id);
    sources.log.info(
      { user: caller.facts.user, address: caller.address, owner: statement.owner.user, id: statement.id },
      'statement cancelled',
    );
    statement.cancel();
    return statement.describe();
  },
  'DELETE /api/statements/:id': ({ statements, caller, params }) => {
    statements.drop(statements.find(caller, params.id));
    return {};
  },
};
