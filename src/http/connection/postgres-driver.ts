import pg from 'pg';
import { SqlError } from '../../errors.js';
import { pgDefaults } from '../../own-connections/pg-defaults.js';
import { ignoreError } from '../../wire/exchange.js';
import type { Column } from '../api/contract/index.js';
import { APPLICATION_NAME, type Driver, type DriverLogin, type ResultSink, type TextRow } from './driver.js';
import type { LocalSocket } from './local-socket.js';

const TYPE_NAMES = new Map(Object.entries(pg.types.builtins).map(([name, oid]) => [Number(oid), name.toLowerCase()]));
const NUMBER_TYPES: readonly string[] = ['int2', 'int4', 'int8', 'float4', 'float8', 'numeric', 'oid'];
const WRITE_TAG = /^(?:INSERT|UPDATE|DELETE|MERGE) .*?(\d+)$/;

export function startPostgres(socket: LocalSocket, login: DriverLogin): Driver {
  const client = new pg.Client({
    ...pgDefaults(),
    ...login,
    application_name: APPLICATION_NAME,
    stream: (): LocalSocket => socket,
  } as pg.ClientConfig);
  client.on('error', ignoreError);
  return {
    ready: client.connect().catch((error: Error) => Promise.reject(translate(error))),
    run(sql, sink): Promise<void> {
      client.on('notice', ({ message = '' }) => sink.notice(message));
      return new Promise((resolve, reject) => client.query(new TextQuery(sql, sink, resolve, reject)));
    },
    sayGoodbye: (): void => void client.end().catch(ignoreError),
  };
}

/** A simple query whose replies go to a sink as they come, in place of the driver's typed and gathered results. */
class TextQuery implements pg.Submittable {
  private isCopying = false;

  constructor(
    private readonly sql: string,
    private readonly sink: ResultSink,
    readonly handleReadyForQuery: () => void,
    private readonly reject: (error: SqlError) => void,
  ) {}

  submit(connection: pg.Connection): void {
    connection.query(this.sql);
  }

  handleRowDescription({ fields }: { fields: readonly pg.FieldDef[] }): void {
    this.sink.columns(fields.map(columnOf));
  }

  handleDataRow({ fields }: { fields: TextRow }): void {
    this.sink.row(fields);
  }

  handleCopyData({ chunk }: { chunk: Buffer }): void {
    if (!this.isCopying) this.sink.columns([{ name: 'copy', type: 'text', is_number: false }]);
    this.isCopying = true;
    this.sink.row([chunk.toString().replace(/\n$/, '')]);
  }

  handleCopyInResponse(connection: { sendCopyFail(reason: string): void }): void {
    connection.sendCopyFail('the SQL editor has no input to send');
  }

  handleCommandComplete({ text }: { text: string }): void {
    this.isCopying = false;
    const count = WRITE_TAG.exec(text)?.[1];
    if (count !== undefined) this.sink.affected(Number(count));
  }

  handleEmptyQuery(): void {
    this.sink.notice('the text holds no statement');
  }

  handleError(error: Error): void {
    this.reject(translate(error));
  }
}

function columnOf({ name, dataTypeID }: pg.FieldDef): Column {
  const type = TYPE_NAMES.get(dataTypeID) ?? `oid ${dataTypeID}`;
  return { name, type, is_number: NUMBER_TYPES.includes(type) };
}

function translate(error: Error): SqlError {
  if (error instanceof SqlError) return error;
  if (!(error instanceof pg.DatabaseError)) return new SqlError('08006', error.message);
  const { code = 'XX000', message, hint, position } = error;
  return new SqlError(code, message, { hint, position: position === undefined ? undefined : Number(position) });
}
