import './editor.css';
import { useMutation } from '@tanstack/react-query';
import { CircleOff, Play, Square, Table2 } from 'lucide-react';
import { type ReactElement, useRef } from 'react';
import type { Statement } from '../../data/contract';
import { queryClient, refresh } from '../../data/query-client';
import { hasStatus, request } from '../../data/request';
import { useSession } from '../../data/session';
import { setParams, useParam } from '../../lib/location';
import { Button } from '../../ui/button';
import { ErrorNotice } from '../../ui/notice';
import { Empty, Loaded } from '../../ui/states';
import { CodeEditor, type CodeEditorHandle } from './code-editor';
import { RecentRuns } from './recent-runs';
import { Result } from './result';
import { isUnderWay, statementKey, useStatement } from './use-statement';

/** A quick statement then comes back finished, with no flash of progress. */
const FIRST_WAIT_MS = 300;
const RUN_KEYS = /Mac|iP/.test(navigator.userAgent) ? '⌘ Enter' : 'Ctrl Enter';

function show(statement: Statement): void {
  queryClient.setQueryData(statementKey(statement.id), statement);
  setParams({ run: statement.id });
  void refresh();
}

export function EditorPage(): ReactElement {
  const { user, database, warehouse } = useSession();
  const editor = useRef<CodeEditorHandle>(null);
  const id = useParam('run');
  const current = useStatement(id);
  const start = useMutation({
    mutationFn: (sql: string): Promise<Statement> =>
      request('POST /api/statements', { body: { sql, wait_ms: FIRST_WAIT_MS } }),
    onSuccess: show,
  });
  const cancel = useMutation({
    mutationFn: (running: string): Promise<Statement> =>
      request('POST /api/statements/:id/cancel', { params: { id: running } }),
    onSuccess: show,
  });
  const isGone = hasStatus(current.error, 404);
  const isRunning = isUnderWay(current.data) && !isGone;
  const run = (): void => {
    const sql = editor.current?.sqlToRun() ?? '';
    if (sql.trim() === '' || isRunning || start.isPending) return;
    cancel.reset();
    start.mutate(sql);
  };
  const error = start.error ?? cancel.error;

  return (
    <div className="workbench">
      <div className="stack">
        <div className="card">
          <CodeEditor ref={editor} onRun={run} />
          <div className="card-foot row">
            <Button look="primary" icon={Play} disabled={isRunning || start.isPending} onClick={run}>
              Run
            </Button>
            <Button icon={Square} disabled={!isRunning} onClick={(): void => (id ? cancel.mutate(id) : undefined)}>
              Cancel
            </Button>
            <span className="muted small keys">
              <kbd className="value">{RUN_KEYS}</kbd> runs the selection, or all
            </span>
            <span className="muted small push">
              As <strong>{user}</strong> in {database} on {warehouse}
            </span>
          </div>
        </div>
        {error && <ErrorNotice error={error} />}
        <section className="card" aria-label="Result">
          {id === undefined && (
            <Empty icon={Table2} title="The result will show here">
              Statements go through the queues like any client's. Each run has a connection of its own, so a SET or
              BEGIN lasts for that run only.
            </Empty>
          )}
          {isGone && (
            <Empty icon={CircleOff} title="There is no such result">
              Results are kept for a limited time, and shown only to their own user and to admins.
            </Empty>
          )}
          {id !== undefined && !isGone && (
            <Loaded from={current}>
              {(statement): ReactElement => (
                <Result key={id} statement={statement} onEdit={(): void => editor.current?.replace(statement.sql)} />
              )}
            </Loaded>
          )}
        </section>
      </div>
      <RecentRuns current={current.data} />
    </div>
  );
}
