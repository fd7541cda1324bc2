import type { Argument, ScalarKind, Value, ValueType } from '../../engines/engine.js';
import { GatewayError, SqlError } from '../../errors.js';
import { type Bind, isBinary } from '../protocol/frontend.js';
import { decodeBinary } from './binary-values.js';
import { argumentFromText, decodeUtf8 } from './text-input.js';
import { textEncoder } from './text-output.js';
import { UTC } from './time-zone.js';
import { typeOfOid } from './types.js';

export function argumentsOf(bind: Bind, types: readonly ValueType[], oids: readonly number[]): Argument[] {
  const { parameterFormats: formats, values } = bind;
  if (formats.length > 1 && formats.length !== values.length) {
    const message = `bind message has ${formats.length} parameter formats but ${values.length} parameters`;
    throw new GatewayError('protocol-violation', message);
  }
  if (values.length !== oids.length) {
    const message = `bind message supplies ${values.length} parameters, but prepared statement "${bind.statement}" requires ${oids.length}`;
    throw new GatewayError('protocol-violation', message);
  }
  const unknown = [...formats, ...bind.resultFormats].find((format) => format > 1);
  if (unknown !== undefined) throw new SqlError('22023', `unsupported format code: ${unknown}`);
  return values.map((bytes, index) => {
    if (bytes === null) return null;
    if (!isBinary(formats, index)) return argumentFromText(decodeUtf8(bytes), types[index] ?? { kind: 'text' });
    const oid = oids[index] as number;
    const type = typeOfOid(oid);
    if (type === undefined) throw new SqlError('0A000', `send parameter $${index + 1}, of type ${oid}, as text`);
    return argumentFromValue(decodeBinary(bytes, type, oid), type.kind);
  });
}

function argumentFromValue(value: Value, kind: ScalarKind): Argument {
  if (value === null || value instanceof Uint8Array) return value;
  if (Array.isArray(value)) return value.map((item) => argumentFromValue(item, kind));
  return kind === 'boolean' ? String(value) : textEncoder({ kind })(value as never, UTC);
}
