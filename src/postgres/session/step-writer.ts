import type { Task } from '../../routing/task.js';
import { rewriteInsertOverwrite } from '../dialect/overwrite.js';
import { Frontend, Target } from '../protocol/codes.js';
import { decodeReference, writeQuery, writeReference } from '../protocol/frontend.js';
import { type Lease, type Outcome, Show, type Watcher } from '../server/lease.js';
import { closeUnwantedStatements, runOwn } from '../server/own-statements.js';
import type { Client } from './client.js';
import type { Progress } from './progress.js';
import { RestoringQuery } from './restoring-query.js';
import { ServerStatements } from './server-statements.js';
import { Reach, type Request, type Step } from './step.js';

/** Closing it only makes the server acknowledge, in its turn. */
const NO_SUCH_STATEMENT = 'sluice no statement';

/** Writes a step's messages to a server, with the client's statement names turned into that session's. */
export class StepWriter {
  readonly statements: ServerStatements;
  /** Makes a Parse or Close count for good. */
  private readonly naming: Watcher;

  constructor(private readonly client: Client) {
    this.statements = new ServerStatements(client);
    this.naming = {
      onEnd: (outcome: Outcome): void => {
        if (outcome === 'done') client.names.confirm();
        else if (outcome === 'failed') client.names.onParseFailed();
      },
    };
  }

  writeQuery(query: Extract<Request, { kind: 'query' }>, lease: Lease, progress: Progress | undefined): void {
    closeUnwantedStatements(lease);
    this.exposeNames(query, lease);
    lease.forgetUnnamed();
    if (progress && query.text.shape.statements.length > 1) {
      progress.restoring = RestoringQuery.of(query.text, this.client.tenancy);
    }
    lease.revision = query.text.revision;
    if (lease.revision) writeQuery(lease.connection.out, lease.revision.bytes);
    else lease.connection.out.bytes(progress?.restoring?.message ?? query.message);
    lease.expect(Frontend.Query, Show.All, progress);
    lease.revision = undefined;
  }

  /** `progress` follows the execution. */
  *write(step: Step, lease: Lease, progress: Progress | undefined): Task {
    const { statements } = this;
    const { out } = lease.connection;
    const show = step.fromQuery ? Show.AsSimpleQuery : Show.All;
    closeUnwantedStatements(lease);
    this.beginOverwrite(step, lease);
    for (const request of step.requests) {
      this.exposeNames(request, lease);
      lease.revision = 'statement' in request ? request.statement?.text.revision : undefined;
      switch (request.kind) {
        case 'parse':
          statements.parse(lease, request.statement, show, step.fromQuery ? undefined : this.naming);
          break;
        case 'bind':
        case 'describe-statement': {
          const { statement, message } = request;
          const name =
            statement && (statements.nameOn(lease, statement) ?? (yield* statements.prepareAgain(lease, statement)));
          if (name === undefined || name === statement?.name) {
            out.bytes(message);
          } else if (request.kind === 'bind') {
            out.begin(Frontend.Bind).cstring(request.head.portal, 'latin1').cstring(name, 'latin1');
            out.bytes(message, request.head.tailAt).end();
          } else {
            writeReference(out, Frontend.Describe, Target.Statement, name);
          }
          lease.expect(message[0] as number, show);
          break;
        }
        case 'close-statement':
          this.close(request, lease);
          break;
        case 'execute':
          lease.send(request.message, show, progress);
          break;
        case 'clash':
          statements.exposeOne(lease, request.holder, false);
          lease.send(request.message, show);
          break;
        case 'refused':
          throw request.error;
        default:
          lease.send(request.message, show);
      }
    }
    lease.revision = undefined;
  }

  /** The lock comes before the statement is parsed, or two overwrites would deadlock on the weaker lock that takes. */
  private beginOverwrite({ text, reach }: Step, lease: Lease): void {
    if (reach !== Reach.Execute || text?.shape.statements[0]?.action.kind !== 'insert-overwrite') return;
    if (this.client.tenancy.engine !== 'postgres') return;
    runOwn(lease, { sql: rewriteInsertOverwrite(text).prelude, amidClient: true }, Show.ErrorsOnly);
  }

  private exposeNames(request: Request, lease: Lease): void {
    if (this.client.names.statementCount === 0) return;
    const text = request.kind === 'query' ? request.text : 'statement' in request ? request.statement?.text : undefined;
    if (!text || request.kind === 'close-statement') return;
    const { statements } = text.shape;
    if (statements.length > 1 || statements[0]?.action.kind !== 'plain') this.statements.expose(lease, text);
  }

  private close(
    { statement, message }: Extract<Request, { kind: 'describe-statement' | 'close-statement' }>,
    lease: Lease,
  ): void {
    const { out, statements } = lease.connection;
    const isOnServer = statement ? statement.hasOwnName : !statements.owns(decodeReference(message).name);
    if (statement?.key !== undefined && statement.sharedUnder === undefined) statements.forget(statement.key);
    if (isOnServer) out.bytes(message);
    else writeReference(out, Frontend.Close, Target.Statement, NO_SUCH_STATEMENT);
    lease.expect(Frontend.Close, Show.All, this.naming);
  }
}
