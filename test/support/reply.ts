import { isUtf8 } from 'node:buffer';

const KINDS: Readonly<Record<string, string>> = {
  '1': 'ParseComplete',
  '2': 'BindComplete',
  '3': 'CloseComplete',
  A: 'NotificationResponse',
  C: 'CommandComplete',
  D: 'DataRow',
  E: 'ErrorResponse',
  G: 'CopyInResponse',
  H: 'CopyOutResponse',
  I: 'EmptyQueryResponse',
  K: 'BackendKeyData',
  N: 'NoticeResponse',
  R: 'Authentication',
  S: 'ParameterStatus',
  T: 'RowDescription',
  V: 'FunctionCallResponse',
  Z: 'ReadyForQuery',
  c: 'CopyDone',
  d: 'CopyData',
  n: 'NoData',
  s: 'PortalSuspended',
  t: 'ParameterDescription',
  v: 'NegotiateProtocolVersion',
};

export type Value = string | null;

/** A server's message. `fields` is its content, less what rightly differs between two runs: pids and table OIDs. */
export interface Received {
  readonly kind: string;
  readonly fields: readonly Value[];
  readonly body: Buffer;
}

/** UTF-8 as text, and any other bytes as `\x` and hex digits. */
const show = (bytes: Buffer): string => (isUtf8(bytes) ? bytes.toString() : `\\x${bytes.toString('hex')}`);

function decodeFields(kind: string, body: Buffer): Value[] {
  let offset = 0;
  const take = (length: number): Buffer => {
    offset += length;
    return body.subarray(offset - length, offset);
  };
  const int = (length: number): number => take(length).readIntBE(0, length);
  const text = (): string => show(take(body.indexOf(0, offset) + 1 - offset).subarray(0, -1));
  const counted = (item: () => Value): Value[] => Array.from({ length: take(2).readUInt16BE() }, item);
  const sized = (): Value => {
    const length = int(4);
    return length < 0 ? null : show(take(length));
  };
  switch (kind) {
    case 'DataRow':
      return counted(sized);
    case 'FunctionCallResponse':
      return [sized()];
    case 'RowDescription':
      return counted(
        () =>
          `${text()} ${int(4) ? 'table' : 'none'}.${int(2)} type=${int(4)} size=${int(2)} mod=${int(4)} format=${int(2)}`,
      );
    case 'ParameterDescription':
      return counted(() => String(int(4)));
    case 'CommandComplete':
      return [text()];
    case 'ParameterStatus':
      return [text(), text()];
    case 'NotificationResponse':
      take(4);
      return [text(), text()];
    case 'ErrorResponse':
    case 'NoticeResponse': {
      const fields: string[] = [];
      while (body[offset]) fields.push(`${take(1)}:${text()}`);
      // The place in the server's source code is no part of the answer.
      return fields.filter((field) => !/^[FLR]:/.test(field));
    }
    case 'BackendKeyData':
      return [];
    default:
      return body.length > 0 ? [show(body)] : [];
  }
}

export function decode(type: string, body: Buffer): Received {
  const kind = KINDS[type] ?? `Unknown ${type}`;
  return { kind, fields: decodeFields(kind, body), body };
}

/** A run of messages from the server. */
export class Reply {
  constructor(readonly messages: readonly Received[]) {}

  /** The fields of each message of one kind. */
  all(kind: string): (readonly Value[])[] {
    return this.messages.filter((message) => message.kind === kind).map((message) => message.fields);
  }

  get kinds(): string[] {
    return this.messages.map((message) => message.kind);
  }

  get rows(): (readonly Value[])[] {
    return this.all('DataRow');
  }

  /** The first value of each row. */
  get column(): (Value | undefined)[] {
    return this.rows.map((row) => row[0]);
  }

  get tags(): Value[] {
    return this.all('CommandComplete').flat();
  }

  /** The SQLSTATE of the first error. */
  get code(): string | undefined {
    return this.field('ErrorResponse', 'C');
  }

  get errorText(): string | undefined {
    return this.field('ErrorResponse', 'M');
  }

  /** The transaction status of each ReadyForQuery, such as `I` or `ITE`. */
  get status(): string {
    return this.all('ReadyForQuery').join('');
  }

  /** The settings that the server reported. */
  get reported(): Record<string, string> {
    return Object.fromEntries(this.all('ParameterStatus'));
  }

  field(kind: 'ErrorResponse' | 'NoticeResponse', letter: string): string | undefined {
    const [fields] = this.all(kind);
    return fields?.find((field) => field?.startsWith(`${letter}:`))?.slice(2);
  }
}
