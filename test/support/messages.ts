/** The messages of a client, written here afresh so that the tests share no mistake with the gateway's codecs. */

export type Text = string | Buffer;
export type Parameter = Text | null;

const bytes = (text: Text): Buffer => Buffer.from(text);
export const cstring = (text: Text): Buffer => Buffer.concat([bytes(text), Buffer.of(0)]);

export function int16(value: number): Buffer {
  const buffer = Buffer.alloc(2);
  buffer.writeUInt16BE(value);
  return buffer;
}

export function int32(value: number): Buffer {
  const buffer = Buffer.alloc(4);
  buffer.writeInt32BE(value);
  return buffer;
}

function list<Item>(items: readonly Item[], encode: (item: Item) => Buffer): Buffer {
  return Buffer.concat([int16(items.length), ...items.map(encode)]);
}

function sized(value: Parameter): Buffer {
  return value === null ? int32(-1) : Buffer.concat([int32(bytes(value).length), bytes(value)]);
}

/** A packet that opens a connection has the empty type. */
export function message(type: string, ...fields: Buffer[]): Buffer {
  const body = Buffer.concat(fields);
  return Buffer.concat([bytes(type), int32(body.length + 4), body]);
}

export function startup(parameters: Readonly<Record<string, string>>, version = 0x30000): Buffer {
  return message('', int32(version), ...Object.entries(parameters).flat().map(cstring), Buffer.of(0));
}

export interface BindOptions {
  readonly portal?: string;
  readonly parameterFormats?: readonly number[];
  readonly resultFormats?: readonly number[];
}

export function bind(statement = '', parameters: readonly Parameter[] = [], options: BindOptions = {}): Buffer {
  const { portal = '', parameterFormats = [], resultFormats = [] } = options;
  const values = [list(parameterFormats, int16), list(parameters, sized), list(resultFormats, int16)];
  return message('B', cstring(portal), cstring(statement), ...values);
}

export const parse = (name: string, sql: Text, types: readonly number[] = []): Buffer =>
  message('P', cstring(name), cstring(sql), list(types, int32));
export const query = (sql: Text): Buffer => message('Q', cstring(sql));
export const execute = (portal = '', rowLimit = 0): Buffer => message('E', cstring(portal), int32(rowLimit));
export const describeStatement = (name = ''): Buffer => message('D', cstring(`S${name}`));
export const describePortal = (name = ''): Buffer => message('D', cstring(`P${name}`));
export const closeStatement = (name = ''): Buffer => message('C', cstring(`S${name}`));
export const closePortal = (name = ''): Buffer => message('C', cstring(`P${name}`));
export const copyData = (data: Text): Buffer => message('d', bytes(data));
export const copyFail = (reason: string): Buffer => message('f', cstring(reason));
export const cancelRequest = (key: Buffer): Buffer => message('', int32(80877102), key);
/** Arguments and result are in text format. */
export const functionCall = (oid: number, args: readonly Parameter[]): Buffer =>
  message('F', int32(oid), int16(0), list(args, sized), int16(0));

export const COPY_DONE = message('c');
export const FLUSH = message('H');
export const SYNC = message('S');
export const TERMINATE = message('X');

/** Bind, Describe and Execute of a prepared statement, with no Sync. */
export function run(name: string, parameters: readonly Parameter[] = []): Buffer {
  return Buffer.concat([bind(name, parameters), describePortal(), execute()]);
}

/** One statement as drivers send it by the extended protocol, with no Sync. */
export function unnamed(sql: Text, parameters: readonly Parameter[] = [], types: readonly number[] = []): Buffer {
  return Buffer.concat([parse('', sql, types), run('', parameters)]);
}
