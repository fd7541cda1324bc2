import type { LiveConfig } from '../../config/config.js';
import { GatewayError, type SqlError } from '../../errors.js';
import { lastingCopy } from '../../statement/lasting-copy.js';
import type { SqlText } from '../../statement/shape.js';
import { ByteWriter } from '../../wire/byte-writer.js';
import { EXECUTE_HEAD_BYTES } from '../protocol/codes.js';
import { FieldType } from '../protocol/columns.js';
import { MysqlError } from '../protocol/errors.js';
import { PayloadReader } from '../protocol/reader.js';
import type { SessionState } from '../server/session-state.js';
import type { Execution } from './request.js';

const NO_LONG_DATA: ReadonlyMap<number, Buffer[]> = new Map();
/** On MariaDB this names the statement that was prepared last, so a client need not wait for its id. */
const LATEST_ID = 0xffffffff;
const READ_ONLY_CURSOR = 1;
/** What keeping a piece of long data costs beyond its bytes. */
const PIECE_BYTES = 128;

/** For all clients, since nothing waits in it. */
const executions: ByteWriter = new ByteWriter();

/** A statement that a client prepared. It lives here, and on whichever connections have needed it. */
export class ClientStatement {
  /** Its key in a connection's cache, until it has run there. */
  readonly unusedKey: string;
  /**
   * Its key after that. MySQL keeps the types that a statement has run with, and converts later values to them, so
   * only clients that bind the same types may share one.
   */
  key: string;
  private boundTypes: readonly number[] = [];
  /** Two bytes for each parameter. A client sends them only when they change. */
  types: Buffer | undefined = undefined;
  typeCodes: readonly number[] = [];
  longData: Map<number, Buffer[]> | undefined = undefined;
  longDataBytes = 0;
  /** Long data gets no reply, so its error waits for the execution. */
  longDataError: SqlError | undefined = undefined;
  /** The server's statement that holds its open cursor, on the client's connection. */
  cursor: number | undefined = undefined;

  /** `context`: the session's state when it was prepared. */
  constructor(
    readonly text: SqlText,
    readonly context: SessionState,
    readonly parameterCount: number,
  ) {
    this.key = this.unusedKey = this.keyOf(text.bytes);
  }

  /** The key of a text that runs in its place. */
  keyOf(sql: Buffer): string {
    return this.boundTypes.join() + this.context.parsingKey + sql.toString('latin1');
  }

  bind(types: Buffer): void {
    const { boundTypes } = this;
    this.types = types;
    this.typeCodes = [...types].filter((_byte, index) => index % 2 === 0);
    // A NULL changes no type on the server, and must not multiply the keys of a statement with many parameters.
    this.boundTypes = this.typeCodes.map((code, index) =>
      code === FieldType.Null ? (boundTypes[index] ?? code) : types.readUInt16LE(2 * index),
    );
    this.key = this.boundTypes.join() + this.unusedKey;
  }
}

/** One client's prepared statements, by the ids that it was given. */
export class ClientStatements {
  private statements: Map<number, ClientStatement> | undefined;
  private lastId = 0;
  private longDataBytes = 0;

  constructor(
    private readonly config: LiveConfig,
    private readonly isMariaDb: boolean,
  ) {}

  /** Call before a prepare can fail, so that `LATEST_ID` then names nothing. Throws if the client may hold no more. */
  nextId(): number {
    do this.lastId = (this.lastId % (LATEST_ID - 1)) + 1;
    while (this.statements?.has(this.lastId));
    const limit = this.config().maxPreparedStatements;
    if ((this.statements?.size ?? 0) >= limit) {
      throw new MysqlError(1461, '42000', `this client holds max-prepared-statements (${limit}) already`);
    }
    return this.lastId;
  }

  /** After a reset, an id that the client still has must not come to mean another statement. */
  numberAfter(earlier: ClientStatements): void {
    this.lastId = earlier.lastId;
  }

  add(id: number, statement: ClientStatement): void {
    this.statements ??= new Map();
    this.statements.set(id, statement);
  }

  /** The statement that a command names. */
  find(payload: Buffer): ClientStatement | undefined {
    return payload.length < 5 ? undefined : this.statements?.get(this.idIn(payload));
  }

  get(payload: Buffer, command: string): ClientStatement {
    const statement = this.find(payload);
    if (statement) return statement;
    const id = new PayloadReader(payload, 1).int(4);
    throw new MysqlError(1243, 'HY000', `Unknown prepared statement handler (${id}) given to mysqld_stmt_${command}`);
  }

  close(payload: Buffer): void {
    const statement = this.find(payload);
    if (!statement) return;
    this.dropLongData(statement);
    this.statements?.delete(this.idIn(payload));
  }

  /** It is kept until the execution, since no connection is chosen before then. */
  addLongData(payload: Buffer): void {
    const statement = this.find(payload);
    if (!statement || statement.longDataError) return;
    const index = payload.length < 7 ? Number.POSITIVE_INFINITY : payload.readUInt16LE(5);
    const limit = this.config().maxMessageBytes;
    const size = payload.length + PIECE_BYTES;
    if (index >= statement.parameterCount) {
      statement.longDataError = wrongArguments('send_long_data');
    } else if (this.longDataBytes + size > limit) {
      statement.longDataError = new GatewayError(
        'limit-exceeded',
        `long data is limited to max-message-size (${limit} bytes)`,
      );
    } else {
      statement.longData ??= new Map();
      const pieces = statement.longData.get(index) ?? [];
      pieces.push(Buffer.from(payload.subarray(7)));
      statement.longData.set(index, pieces);
      statement.longDataBytes += size;
      this.longDataBytes += size;
    }
  }

  dropLongData(statement: ClientStatement): void {
    this.longDataBytes -= statement.longDataBytes;
    statement.longDataBytes = 0;
    statement.longData = statement.longDataError = undefined;
  }

  readExecution(payload: Buffer): Execution {
    const statement = this.get(payload, 'execute');
    const { longData = NO_LONG_DATA, longDataError } = statement;
    this.dropLongData(statement);
    if (longDataError) throw longDataError;
    if (payload.length < EXECUTE_HEAD_BYTES) throw wrongArguments('execute');
    const wantsCursor = ((payload[5] as number) & READ_ONLY_CURSOR) !== 0;
    return {
      statement,
      payload: statement.parameterCount > 0 ? withTypes(payload, statement) : payload,
      longData,
      wantsCursor,
    };
  }

  private idIn(payload: Buffer): number {
    const id = payload.readUInt32LE(1);
    return id === LATEST_ID && this.isMariaDb ? this.lastId : id;
  }
}

/** The server's statement may last have run with another client's types, or with none. */
function withTypes(payload: Buffer, statement: ClientStatement): Buffer {
  const { parameterCount } = statement;
  const typesAt = EXECUTE_HEAD_BYTES + ((parameterCount + 7) >> 3) + 1;
  const typesEnd = typesAt + 2 * parameterCount;
  const hasTypes = payload[typesAt - 1] !== 0;
  if (payload.length < (hasTypes ? typesEnd : typesAt)) throw wrongArguments('execute');
  if (hasTypes) {
    if (statement.types?.compare(payload, typesAt, typesEnd) === 0) return payload;
    statement.bind(lastingCopy(payload.subarray(typesAt, typesEnd)));
    return payload;
  }
  if (!statement.types) throw wrongArguments('execute');
  const whole = executions.bytes(payload, 0, typesAt).bytes(statement.types).bytes(payload, typesAt).take();
  whole[typesAt - 1] = 1;
  return whole;
}

function wrongArguments(command: string): MysqlError {
  return new MysqlError(1210, 'HY000', `Incorrect arguments to mysqld_stmt_${command}`);
}
