import { GatewayError } from '../../errors.js';
import { awaitPromise, type Task } from '../../routing/task.js';
import type { SqlText } from '../../statement/shape.js';
import { detailsOf } from '../dialect/statement.js';
import { overwriteParts } from '../dialect/texts.js';
import { Command } from '../protocol/codes.js';
import { MysqlError } from '../protocol/errors.js';
import { malformed, PayloadReader } from '../protocol/reader.js';
import { Reply } from '../server/reply-reader.js';
import type { ServerConnection } from '../server/server-connection.js';
import { takeStock } from './aftermath.js';
import type { Client } from './client.js';
import { ClientStatement } from './client-statements.js';
import { kill } from './local-answers.js';
import { getConnection } from './readiness.js';
import { Relay } from './relay.js';
import type { RunnerParts } from './request-runner.js';
import { closeCursor, makeRoom, opensCursor, TOO_MANY_STATEMENTS } from './server-statements.js';
import { keepingSupplied } from './supplied-variables.js';

/** Commands that any connection can answer. */
const RELAYED: ReadonlyMap<number | undefined, Reply> = new Map([
  [Command.InitDb, Reply.Results],
  [Command.FieldList, Reply.Rows],
  [Command.Refresh, Reply.Results],
  [Command.Shutdown, Reply.Results],
  [Command.Statistics, Reply.Text],
  [Command.ProcessInfo, Reply.Results],
  [Command.ProcessKill, Reply.Results],
  [Command.Debug, Reply.Results],
  [Command.Ping, Reply.Results],
  [Command.SetOption, Reply.Results],
]);
const REPLICATION: ReadonlySet<number | undefined> = new Set([0x12, 0x15, 0x1e]);

/** The commands that run no statement. */
export class Commands {
  private readonly client: Client;

  constructor(private readonly parts: RunnerParts) {
    this.client = parts.client;
  }

  *run(payload: Buffer): Task {
    const { client } = this;
    const { statements } = client;
    const command = payload[0];
    const isKilled =
      command === Command.ProcessKill && (yield* kill(this.parts, new PayloadReader(payload, 1).int(4), true));
    if (command === Command.StmtSendLongData) {
      statements.addLongData(payload);
    } else if (command === Command.StmtClose) {
      const statement = statements.find(payload);
      if (statement) closeCursor(client, statement);
      statements.close(payload);
    } else if (command === Command.StmtReset) {
      const statement = statements.get(payload, 'reset');
      closeCursor(client, statement);
      statements.dropLongData(statement);
      client.succeed();
    } else if (command === Command.StmtFetch) {
      yield* this.fetch(payload);
    } else if (isKilled || (command === Command.Ping && !client.tenancy.connection)) {
      client.succeed();
    } else {
      yield* this.relay(payload);
    }
  }

  /** It goes to a server every time, since the columns of a cached one may be out of date. */
  *prepare(reading: SqlText | Promise<SqlText>): Task {
    const { client } = this;
    const { statements, state } = client;
    const id = statements.nextId();
    const text = reading instanceof Promise ? yield* awaitPromise(reading, client) : reading;
    const [first, second] = text.shape.statements;
    const run = first && client.runs.start(text, false);
    if (first?.action.kind === 'gateway' && !second) {
      statements.add(id, new ClientStatement(text, state, yield* this.parts.gateway.prepare(text, id)));
      return;
    }
    const isOverwrite = first?.action.kind === 'insert-overwrite' && !second;
    const payload = Buffer.concat([
      Buffer.of(Command.StmtPrepare),
      isOverwrite ? overwriteParts(text).insert : text.bytes,
    ]);
    yield* client.doorway.pass(run);
    const connection = yield* getConnection(client, 'point');
    let relay: Relay;
    do {
      relay = new Relay(client);
      relay.statementId = id;
      relay.judge = ({ error }): 'absorb' | 'pass' =>
        error?.code === TOO_MANY_STATEMENTS && makeRoom(connection) ? 'absorb' : 'pass';
      yield* this.exchange(connection, payload, Reply.Prepared, relay);
    } while (relay.verdict === 'absorb');
    if (relay.error) {
      client.runs.fail(relay.error);
      return yield* this.takeStock(connection, relay, false);
    }
    const head = relay.head as Buffer;
    const statement = new ClientStatement(text, state, head.readUInt16LE(7));
    connection.statements.set(statement.unusedKey, head.readUInt32LE(1));
    statements.add(id, statement);
    if (relay.outcome?.warnings) yield* this.takeStock(connection, relay, false);
    else if (!client.rules.isMariaDb || (first && detailsOf(first).usesTables)) {
      client.diagnostics.conditions = connection.warnings = undefined;
    }
  }

  private *fetch(payload: Buffer): Task {
    const { client } = this;
    const statement = client.statements.get(payload, 'fetch');
    const { connection } = client.tenancy;
    if (statement.cursor === undefined || !connection) {
      throw new MysqlError(1421, 'HY000', `The statement (${payload.readUInt32LE(1)}) has no open cursor`);
    }
    const relay = new Relay(client);
    payload.writeUInt32LE(statement.cursor, 1);
    yield* this.exchange(connection, payload, Reply.Rows, relay);
    if (relay.error) yield* this.takeStock(connection, relay, false);
    if (relay.outcome && !opensCursor(relay.outcome)) closeCursor(client, statement);
  }

  private *relay(payload: Buffer): Task {
    const { client } = this;
    const command = payload[0];
    const reply = RELAYED.get(command);
    if (REPLICATION.has(command)) {
      throw new GatewayError('not-supported', 'Sluice does not relay replication: connect to the server directly');
    }
    if (reply === undefined) throw new MysqlError(1047, '08S01', 'Unknown command');
    // A server would read past the end, and nobody would know which option it had set.
    if (command === Command.SetOption && payload.length < 3) throw malformed();
    yield* client.doorway.pass(undefined);
    const connection = yield* getConnection(client, 'point', command === Command.InitDb);
    const relay = new Relay(client);
    yield* this.exchange(connection, payload, reply, relay);
    if (command === Command.SetOption && !relay.error) {
      client.adopt(client.state.with({ multiStatements: payload[1] === 0 }));
      connection.state = keepingSupplied(client.state, connection.state, []);
    }
    if (relay.error || command === Command.InitDb) yield* this.takeStock(connection, relay, command === Command.InitDb);
  }

  private *exchange(connection: ServerConnection, payload: Buffer, reply: Reply, relay: Relay): Task {
    const { client } = this;
    yield* client.collect(connection);
    client.throwIfCancelled();
    connection.send(payload, reply, relay);
    client.relay = relay;
    yield* client.collect(connection);
    client.relay = undefined;
  }

  private *takeStock(connection: ServerConnection, relay: Relay, changesDatabase: boolean): Task {
    yield* takeStock(this.client, connection, { statements: [], plans: [], relay, changesDatabase }) ?? [];
  }
}
