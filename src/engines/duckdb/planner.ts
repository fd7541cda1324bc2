import type { Prepared, Result, ValueType } from '../engine.js';
import { type Command, commandOf } from './commands.js';
import { prepareForEach, prepareOverwrite } from './compound.js';
import { UNBOUND } from './conflicts/claims.js';
import { type Write, writesOf } from './conflicts/writes.js';
import { prepareCopy } from './copy.js';
import { Cursor } from './cursor.js';
import { translate } from './dialect.js';
import { asQueryPlan } from './explain.js';
import { checkFileAccess, type FileRules } from './file-access.js';
import { bare, type Token, tokenize } from './lexer.js';
import { NamedStatements } from './named-statements.js';
import { checkPermitted, innerStatement } from './permissions.js';
import { psqlEquivalent } from './psql.js';
import { prepareReset, prepareSet, prepareSetConfig, prepareShow } from './setting-statements.js';
import { prepareStatement } from './statement.js';
import type { Workspace } from './workspace.js';

type Types = readonly (ValueType | undefined)[];

const FILL_FACTOR = /\s+with\s*\(\s*fillfactor\s*=\s*\d+\s*\)$/i;
const BARE_NUMERIC = 'numeric without a precision is numeric(18, 3) in DuckDB, and rounds to three decimal places';

/** Decides who carries out a client's statement, and whether it may run at all. */
export class Planner {
  private readonly named: NamedStatements;

  constructor(
    private readonly workspace: Workspace,
    private readonly files: FileRules,
  ) {
    this.named = new NamedStatements(workspace);
  }

  async prepare(text: string, types: Types, signal: AbortSignal, runsNext = false): Promise<Prepared> {
    const tokens = tokenize(text);
    const { workspace } = this;
    const own = workspace.indexes?.prepareOwn(text, tokens) ?? this.prepareSessionStatement(new Cursor(text, tokens));
    if (own !== undefined) return own;
    const equivalent = psqlEquivalent(text);
    const { text: sql, readsSettings } = translate(text, equivalent ? [] : tokens, workspace.settings);
    const cursor = (equivalent ?? sql) === text ? new Cursor(text, tokens) : new Cursor(equivalent ?? sql);
    checkPermitted(cursor);
    await checkFileAccess(cursor.text, cursor.tokens, this.files);
    await workspace.ready();
    if (runsNext) workspace.indexes?.expect(cursor);
    const prepareText = (each: string, abort: AbortSignal): Promise<Prepared> =>
      this.prepareForDuckDb(each, each === cursor.text ? cursor.tokens : tokenize(each), types, abort);
    const prepared = await (workspace.indexes?.prepare(cursor, types, signal, prepareText) ??
      prepareText(cursor.text, signal));
    const writes = this.writesOf(new Cursor(cursor.text, cursor.tokens));
    const stale = (): boolean => readsSettings && translate(text, tokens, workspace.settings).text !== sql;
    return {
      ...prepared,
      execute: async (values, execution): Promise<Result> => {
        await workspace.ready();
        const fresh = stale() ? await this.prepare(text, types, execution.signal) : undefined;
        if (fresh !== undefined) return fresh.execute(values, execution).finally(() => fresh.close());
        // The parameters of a PREPAREd statement are not those of the EXECUTE.
        const [now, bindings] =
          typeof writes === 'function' ? [writes(), UNBOUND] : [writes, { types: prepared.parameters, values }];
        const result = await workspace.run(now, bindings, execution.signal, () => prepared.execute(values, execution));
        if (prepared.command.endsWith('SCHEMA')) workspace.schemasChanged();
        return result;
      },
    };
  }

  /** A function for an EXECUTE, whose name may stand for another statement by the time that it runs. */
  private writesOf(cursor: Cursor): readonly Write[] | (() => readonly Write[]) {
    if (cursor.peek() === 'prepare') return [];
    if (cursor.accept('execute')) {
      const name = cursor.name();
      return (): readonly Write[] => this.named.writesOf(name);
    }
    if (cursor.peek() !== 'explain') return writesOf(cursor.tokens);
    const inner = innerStatement(cursor);
    const options = cursor.tokens.slice(0, -inner.tokens.length);
    return options.some(({ value }) => /^analy[sz]e$/i.test(value)) ? this.writesOf(inner) : [];
  }

  private prepareSessionStatement(cursor: Cursor): Prepared | undefined {
    switch (cursor.peek()) {
      case 'set':
        return prepareSet(cursor, this.workspace);
      case 'reset':
        return prepareReset(cursor, this.workspace);
      case 'show':
        return prepareShow(cursor, this.workspace);
      case 'select':
        return prepareSetConfig(cursor, this.workspace);
      case 'deallocate':
        return this.named.deallocate(cursor);
      default:
        return cursor.accept('discard', 'all') && cursor.done ? this.named.discardAll() : undefined;
    }
  }

  private async prepareForDuckDb(
    text: string,
    tokens: readonly Token[],
    types: Types,
    signal: AbortSignal,
  ): Promise<Prepared> {
    const { workspace } = this;
    const cursor = new Cursor(text, tokens);
    const part = (sql: string): Promise<Prepared> => prepareStatement(workspace.runner, sql, types, signal);
    const whole = (command: Command = commandOf(tokens)): Promise<Prepared> =>
      prepareStatement(workspace.runner, text, types, signal, tokens, command);
    switch (cursor.peek()) {
      case 'explain':
        return asQueryPlan(await whole(), cursor);
      case 'insert':
        return cursor.peek(1) === 'overwrite' ? prepareOverwrite(cursor, workspace, part) : whole();
      case 'copy':
        return (await prepareCopy(cursor, workspace, part)) ?? whole();
      case 'drop':
      case 'truncate':
        return prepareForEach(cursor, workspace) ?? whole();
      case 'prepare':
        return this.named.prepare(cursor);
      case 'execute':
        return whole(this.named.commandOf(cursor));
      case 'create':
      case 'alter': {
        // pgbench gives its tables a fill factor.
        const prepared = FILL_FACTOR.test(text.slice(-100))
          ? withNotice(await part(withoutFillFactor(text)), 'fillfactor has no effect in DuckDB')
          : await whole();
        return tokens.some(isBareNumeric) ? withNotice(prepared, BARE_NUMERIC) : prepared;
      }
      default:
        return whole();
    }
  }
}

function withoutFillFactor(text: string): string {
  return text.slice(0, -100) + text.slice(-100).replace(FILL_FACTOR, '');
}

function isBareNumeric(token: Token, at: number, tokens: readonly Token[]): boolean {
  return ['numeric', 'decimal'].includes(bare(token)) && bare(tokens[at + 1]) !== '(';
}

function withNotice(statement: Prepared, message: string): Prepared {
  return {
    ...statement,
    execute(values, execution): Promise<Result> {
      execution.notice({ severity: 'NOTICE', sqlState: '00000', message });
      return statement.execute(values, execution);
    },
  };
}
