import type { SqlText } from '../../statement/shape.js';
import { signalledPid } from '../dialect/texts.js';
import { decodeBind, isBinary } from '../protocol/frontend.js';

/** Linux, macOS and the BSDs hand out no process id above this, so the ids that clients are given never meet a server's. */
export const HIGHEST_SERVER_PID = 4_194_304;

/** Whether the gateway answers this single statement: one of its own, or a signal to one of its clients. */
export function isForGateway(text: SqlText, bind?: Buffer): boolean {
  const { statements } = text.shape;
  const action = statements.length === 1 ? statements[0]?.action : undefined;
  if (action?.kind !== 'signal') return action?.kind === 'gateway';
  // Until its parameter is known it stays here, since a full pool is just when it is needed.
  if (action.parameter !== undefined && !bind) return true;
  const pid = bind && action.parameter !== undefined ? boundInteger(bind, action.parameter - 1) : signalledPid(text);
  return pid !== undefined && pid > HIGHEST_SERVER_PID;
}

function boundInteger(bind: Buffer, index: number): number | undefined {
  const { values, parameterFormats } = decodeBind(bind);
  const value = values[index];
  if (!value) return undefined;
  if (!isBinary(parameterFormats, index)) return Number(value.toString());
  return value.length >= 4 ? value.readInt32BE(value.length - 4) : undefined;
}
