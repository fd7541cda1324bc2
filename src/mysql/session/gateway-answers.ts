import type { EngineSession } from '../../engines/engine.js';
import { asSqlError } from '../../errors.js';
import { awaitPromise, type Task } from '../../routing/task.js';
import type { SqlText } from '../../statement/shape.js';
import { answer, describe } from '../adapter/answers.js';
import { forGateway } from '../dialect/texts.js';
import { Marker, Status } from '../protocol/codes.js';
import { int } from '../protocol/fields.js';
import type { Client } from './client.js';
import { Conditions } from './conditions.js';
import { queryInterrupted } from './endings.js';
import type { Request } from './request.js';

const GENERAL_WARNING = 1642;

/** Answers the gateway's own statements: its procedures, settings and system tables. */
export class GatewayAnswers {
  private running: AbortController | undefined;

  constructor(
    private readonly client: Client,
    private readonly session: () => EngineSession,
  ) {}

  get isBusy(): boolean {
    return this.running !== undefined;
  }

  cancel(): void {
    this.running?.abort(queryInterrupted());
  }

  /** Answers a COM_STMT_PREPARE, and returns the number of parameters. */
  *prepare(text: SqlText, id: number): Task<number> {
    const { outgoing, status, rules } = this.client;
    const { parameters, columns } = yield* this.await((signal) =>
      describe(this.session(), forGateway(text), rules.encoding, signal),
    );
    outgoing.send(
      Buffer.concat([Buffer.of(Marker.Ok), int(4, id), int(2, columns.length), int(2, parameters.length), int(3, 0)]),
    );
    outgoing.sendDefinitions(parameters, status);
    outgoing.sendDefinitions(columns, status);
    return parameters.length;
  }

  /** Returns the number of rows. Notices become the statement's warnings. */
  *run({ text, execution, moreFollow }: Request): Task<number> {
    const { client } = this;
    const { diagnostics } = client;
    const bound = execution && {
      payload: execution.payload,
      parameterCount: execution.statement.parameterCount,
      types: execution.statement.types ?? Buffer.alloc(0),
      longData: execution.longData,
    };
    const { columns, rows, notices } = yield* this.await((signal) =>
      answer(this.session(), forGateway(text), {
        charset: client.rules.encoding,
        signal,
        ...(bound && { execution: bound }),
      }),
    );
    diagnostics.conditions = Conditions.of(
      notices.map(({ severity, message }) => [severity === 'NOTICE' ? 'Note' : 'Warning', GENERAL_WARNING, message]),
    );
    if (!columns) {
      client.succeed(moreFollow, notices.length);
      return 0;
    }
    client.outgoing.sendResultSet(columns, rows, client.status | (moreFollow ? Status.MoreResults : 0), notices.length);
    diagnostics.rowCount = -1;
    diagnostics.foundRows = rows.length;
    return rows.length;
  }

  /** A cancel goes to the work itself, which knows whether it has taken effect by then. */
  private *await<Value>(work: (signal: AbortSignal) => Promise<Value>): Task<Value> {
    const controller = new AbortController();
    this.running = controller;
    try {
      const done = work(controller.signal).catch((error: unknown) => Promise.reject(asSqlError(error)));
      return yield* awaitPromise(done, { wake: this.client.wake, throwIfCancelled: (): void => undefined });
    } finally {
      this.running = undefined;
      controller.abort(queryInterrupted());
    }
  }
}
