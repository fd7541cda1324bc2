import { SqlError } from '../../errors.js';
import type { Task } from '../../routing/task.js';
import type { SqlText } from '../../statement/shape.js';
import { rewriteInsertOverwrite } from '../dialect/overwrite.js';
import { hasRelativeTime } from '../dialect/texts.js';
import { Frontend, Target } from '../protocol/codes.js';
import { writeParse, writeReference } from '../protocol/frontend.js';
import { Description } from '../server/description.js';
import { type Lease, type Outcome, Show, type Watcher } from '../server/lease.js';
import { prepareOnce } from '../server/own-statements.js';
import type { Client } from './client.js';
import type { ClientStatement } from './client-names.js';
import { collectReplies } from './replies.js';
import { makePrivate, makeShared } from './statement-keys.js';

const EMPTY: Buffer = Buffer.alloc(0);

/** Puts a client's prepared statements on whichever server session needs them. */
export class ServerStatements {
  constructor(private readonly client: Client) {}

  parse(lease: Lease, statement: ClientStatement, show: Show, watcher?: Watcher): void {
    const { tenancy, engineScope, facts } = this.client;
    const sql = this.sqlOf(statement.text);
    // On an engine the Describe below may cost a query, so it is left out where nothing is shared.
    const mayShare = !tenancy.keepsNames || engineScope.mayHave('optimizer.reuse-table-scan', facts);
    if (statement.name !== '' && mayShare) statement.parsedUnder = tenancy.stateKey;
    if (statement.name === '') {
      this.parseUnnamed(lease, statement, show, watcher);
    } else if (tenancy.keepsNames && lease === tenancy.lease) {
      statement.hasOwnName = true;
      writeParse(lease.connection.out, statement.name, sql, statement.parameterTypes);
      lease.expect(Frontend.Parse, show, watcher);
      // Clients may share its result only if they were promised the same columns.
      if (statement.parsedUnder === undefined || statement.text.shape.statements[0]?.governedAs !== 'SELECT') return;
      describe(lease, statement.name, (description) => {
        statement.description = description;
      });
    } else {
      const { settingsKey } = tenancy;
      const key = makePrivate(statement);
      const name = prepareOnce(lease, key, sql, statement.parameterTypes, show, watcher);
      if (hasChangingColumns(statement)) return;
      describe(lease, name, (description) => {
        statement.description = description;
        if (settingsKey === undefined || hasRelativeTime(statement.text)) return;
        lease.connection.statements.rekey(key, makeShared(statement, description, settingsKey));
      });
    }
  }

  /** Its name in the lease's session. Undefined: it needs `prepareAgain`. */
  nameOn(lease: Lease, statement: ClientStatement): string | undefined {
    if (statement.name === '') {
      if (lease.unnamed !== statement) this.parseUnnamed(lease, statement, Show.ErrorsOnly);
      return '';
    }
    if (statement.hasOwnName && lease === this.client.tenancy.lease) return statement.name;
    return statement.key === undefined ? undefined : lease.connection.statements.nameOf(statement.key);
  }

  /** It waits for the server, since a statement whose columns have changed must not run. */
  *prepareAgain(lease: Lease, statement: ClientStatement): Task<string> {
    const { statements } = lease.connection;
    const { description: promised, sharedUnder } = statement;
    const { settingsKey } = this.client.tenancy;
    const mayShare = promised && sharedUnder !== undefined && settingsKey !== undefined;
    const key = mayShare ? makeShared(statement, promised, settingsKey) : this.privateKeyOf(statement);
    const known = statements.nameOf(key);
    if (known !== undefined) return known;
    const name = prepareOnce(lease, key, this.sqlOf(statement.text), typesOf(statement), Show.ErrorsOnly);
    if (!promised) return name;
    let columns: string | undefined;
    describe(lease, name, (description) => {
      columns = description.columns;
    });
    yield* collectReplies(this.client, lease);
    if (columns !== promised.columns) statements.forget(key);
    this.client.throwIfCancelled();
    if (columns !== promised.columns) {
      throw new SqlError('0A000', 'cached plan must not change result type', { routine: 'RevalidateCachedQuery' });
    }
    return name;
  }

  /** Lets EXECUTE, DEALLOCATE and PREPARE find the client's statements under their own names, for one step. */
  expose(lease: Lease, text: SqlText): void {
    const runs = new Map<ClientStatement, boolean>();
    for (const outer of text.shape.statements) {
      const { action } = outer.action.kind === 'explain' ? outer.action.inner : outer;
      if (action.kind !== 'execute' && action.kind !== 'deallocate' && action.kind !== 'prepare') continue;
      const statement = action.name === undefined ? undefined : this.client.names.namedInSql(action.name);
      if (statement) runs.set(statement, runs.get(statement) || action.kind === 'execute');
    }
    for (const [statement, isRun] of runs) this.exposeOne(lease, statement, isRun);
  }

  exposeOne(lease: Lease, statement: ClientStatement, isRun: boolean): void {
    const { out, statements } = lease.connection;
    if (statement.hasOwnName || statements.unwanted.has(statement.name)) return;
    // An empty one can be parsed whatever has become of the tables.
    writeParse(out, statement.name, isRun ? statement.text.bytes : EMPTY, isRun ? typesOf(statement) : []);
    lease.expect(Frontend.Parse, Show.ErrorsOnly);
    statements.unwanted.add(statement.name);
  }

  private parseUnnamed(lease: Lease, statement: ClientStatement, show: Show, watcher?: Watcher): void {
    writeParse(lease.connection.out, '', this.sqlOf(statement.text), statement.parameterTypes);
    lease.expectUnnamed(statement, show, watcher);
  }

  private privateKeyOf(statement: ClientStatement): string {
    return statement.key !== undefined && statement.sharedUnder === undefined ? statement.key : makePrivate(statement);
  }

  sqlOf(text: SqlText): Buffer {
    if (text.revision) return text.revision.bytes;
    const rewritten = text.shape.statements[0]?.action.kind === 'insert-overwrite';
    return rewritten && this.client.tenancy.engine === 'postgres' ? rewriteInsertOverwrite(text).insert : text.bytes;
  }
}

/** The server looks up the cursor or statement that it names at each execution. */
function hasChangingColumns({ text }: ClientStatement): boolean {
  const statement = text.shape.statements[0];
  return statement?.commandTag === 'FETCH' || statement?.action.kind === 'execute';
}

/** The types that the server first chose hold for good, as they would in one session. */
export function typesOf(statement: ClientStatement): readonly number[] {
  return statement.description?.parameterTypes ?? statement.parameterTypes;
}

function describe(lease: Lease, name: string, onDescribed: (description: Description) => void): void {
  const description = new Description();
  writeReference(lease.connection.out, Frontend.Describe, Target.Statement, name);
  lease.expect(Frontend.Describe, Show.ErrorsOnly, {
    onMessage: (type: number, chunk: Buffer, from: number, to: number): void =>
      description.onMessage(type, chunk, from, to),
    onEnd: (outcome: Outcome): void => {
      if (outcome === 'done') onDescribed(description);
    },
  });
}
