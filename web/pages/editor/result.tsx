import { useMutation } from '@tanstack/react-query';
import { Download, LoaderCircle, Pencil, Trash2 } from 'lucide-react';
import type { ReactElement } from 'react';
import type { Statement } from '../../data/contract';
import { refresh } from '../../data/query-client';
import { addressOf, request } from '../../data/request';
import { count, duration, plural, sentence } from '../../lib/format';
import { setParams } from '../../lib/location';
import { StatusBadge } from '../../ui/badge';
import { Button } from '../../ui/button';
import { ErrorNotice, Notice } from '../../ui/notice';
import { Grid } from './grid';
import { isUnderWay } from './use-statement';

function progressOf(statement: Statement): string {
  const {
    status,
    stage,
    queue,
    computing_resource: resource,
    queue_time_ms: waited,
    affected_rows: affected,
  } = statement;
  const hasRows = statement.columns.length > 0 && (status === 'succeeded' || statement.row_count > 0);
  return [
    stage !== status && stage !== 'queued' && stage,
    hasRows && plural(statement.row_count, 'row'),
    !hasRows && affected !== null && `${plural(affected, 'row')} changed`,
    duration(statement.duration_ms),
    queue && (waited >= 1 ? `waited ${duration(waited)} in ${queue}` : `queue ${queue}`),
    resource && resource !== 'local' && `on ${resource}`,
  ]
    .filter(Boolean)
    .join(' · ');
}

export function Result({ statement, onEdit }: { statement: Statement; onEdit: () => void }): ReactElement {
  const { id, status, notices, error, truncated } = statement;
  const hasTable = status === 'succeeded' && statement.columns.length > 0;
  const discard = useMutation({
    mutationFn: (): Promise<unknown> => request('DELETE /api/statements/:id', { params: { id } }),
    onSuccess: (): void => {
      setParams({ run: null });
      void refresh();
    },
  });
  return (
    <>
      <div className="card-head">
        {isUnderWay(statement) && <LoaderCircle className="spin muted" aria-hidden />}
        <span role="status">
          <StatusBadge status={status} />
        </span>
        <span className="muted">{progressOf(statement)}</span>
        <div className="row push">
          <Button look="quiet" icon={Pencil} label="Put its SQL in the editor" onClick={onEdit} />
          {!isUnderWay(statement) && (
            <Button look="quiet" icon={Trash2} label="Discard this result" onClick={(): void => discard.mutate()} />
          )}
          {hasTable && (
            <Button
              compact
              download
              icon={Download}
              href={addressOf('GET /api/statements/:id/csv', { params: { id } })}
            >
              Download CSV
            </Button>
          )}
        </div>
      </div>
      <div className="card-body stack tight messages">
        {discard.error && <ErrorNotice error={discard.error} />}
        {notices.length > 0 && <Notice tone="neutral">{notices.map(sentence).join('\n')}</Notice>}
        {error && (
          <Notice tone={status === 'cancelled' ? 'neutral' : 'bad'}>
            <pre className="server-message">{error.message}</pre>
            <p className="muted small">
              {[
                error.sql_state && `SQLSTATE ${error.sql_state}`,
                error.position && placeIn(statement.sql, error.position),
                error.hint,
              ]
                .filter(Boolean)
                .join(' · ')}
            </p>
          </Notice>
        )}
        {truncated && (
          <Notice tone="warn">
            The result is too large to store. This page and the CSV file have only its first{' '}
            {count(statement.row_count)} rows.
          </Notice>
        )}
      </div>
      {hasTable && <Grid statement={statement} />}
    </>
  );
}

function placeIn(sql: string, position: number): string {
  const lines = [...sql].slice(0, position).join('').split('\n');
  return `line ${lines.length}, column ${lines.at(-1)?.length}`;
}
