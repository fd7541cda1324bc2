import { withBufferLimit } from '../buffer-limit.js';
import type { EngineSession, Notice, Prepared, Result, Statement, ValueType } from '../engine.js';
import type { FileRules } from './file-access.js';
import { Planner } from './planner.js';
import { durationMs } from './setting-definitions.js';
import { splitStatements } from './split.js';
import type { Seat } from './tuning/seat.js';
import type { Workspace } from './workspace.js';

/** By the text, since the command of a CREATE TABLE AS is SELECT. A split statement starts with its first word. */
const MAKES_TEMPORARY = /^(?=create|explain)(?=.*\bcreate\b).*\btemp(?:orary)?\b/is;

/** One client's connection to the embedded DuckDB. */
export class DuckDbSession implements EngineSession {
  private readonly planner: Planner;
  private mayHaveOwnObjects = false;

  constructor(
    private readonly workspace: Workspace,
    files: FileRules,
    private readonly seat: Seat,
    private readonly onClosed: () => void,
  ) {
    this.planner = new Planner(workspace, files);
  }

  get statementTimeoutMs(): number {
    return durationMs(this.workspace.settings.get('statement_timeout'));
  }

  get stateKey(): string | undefined {
    return this.mayHaveOwnObjects ? undefined : this.workspace.settings.key;
  }

  settings(): ReadonlyMap<string, string> {
    return this.workspace.settings.reported;
  }

  async split(text: string): Promise<readonly Statement[]> {
    return splitStatements(text);
  }

  async prepare(
    text: string,
    types: readonly (ValueType | undefined)[],
    signal: AbortSignal,
    runsNext = false,
  ): Promise<Prepared> {
    const prepared = withBufferLimit(await this.planner.prepare(text, types, signal, runsNext), this.seat.client);
    this.mayHaveOwnObjects ||= MAKES_TEMPORARY.test(text);
    return {
      ...prepared,
      execute: (values, execution): Promise<Result> =>
        this.seat.run(prepared.command, () =>
          prepared.execute(values, {
            ...execution,
            notice: (notice): void => {
              if (this.wants(notice)) execution.notice(notice);
            },
          }),
        ),
    };
  }

  async begin({ implicit, readOnly }: { implicit: boolean; readOnly?: boolean | undefined }): Promise<void> {
    await this.workspace.begin(implicit);
    if (readOnly !== undefined) this.workspace.setReadOnly(readOnly);
  }

  commit(): Promise<void> {
    return this.seat.run('COMMIT', () => this.workspace.commit());
  }

  rollback(): Promise<void> {
    return this.workspace.rollback();
  }

  close(): Promise<void> {
    return this.workspace.close().finally(this.onClosed);
  }

  private wants({ severity }: Notice): boolean {
    const level = this.workspace.settings.get('client_min_messages');
    return level !== 'error' && (level !== 'warning' || severity === 'WARNING');
  }
}
