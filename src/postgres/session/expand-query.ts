import type { SqlText, StatementShape } from '../../statement/shape.js';
import { splitStatements } from '../dialect/texts.js';
import { DESCRIBE_PORTAL, decodeBindHead, EXECUTE, writeBind } from '../protocol/frontend.js';
import { MessageWriter } from '../protocol/writer.js';
import { isForGateway } from './gateway-pids.js';
import { emptyStep, newStatement, Reach, type Step } from './step.js';
import type { Tenancy } from './tenancy.js';

const constants: MessageWriter = new MessageWriter();
writeBind(constants, '', '', []);
const BIND: Buffer = constants.take();

const partsOfTexts: WeakMap<SqlText, SqlText[]> = new WeakMap();

function partsOf(text: SqlText): SqlText[] {
  const { shape, rules, tags } = text;
  if (shape.statements.length === 1) return [text];
  const parts =
    partsOfTexts.get(text) ??
    splitStatements(text).map((bytes, index) => {
      return { bytes, rules, tags, shape: { statements: [shape.statements[index] as StatementShape] } };
    });
  partsOfTexts.set(text, parts);
  return parts;
}

/** One statement of a text, as a text of its own. */
export function partOf(text: SqlText, index: number): SqlText {
  return partsOf(text)[index] as SqlText;
}

/**
 * A Query as one batch of extended-protocol steps, if the gateway must answer one of its statements or run something
 * beside one. Otherwise undefined: it is sent as it is.
 */
export function expandQuery(text: SqlText, tenancy: Tenancy): Step[] | undefined {
  const { statements } = text.shape;
  for (let index = 0; index < statements.length; index++) {
    if (needsOwnStep(text, index, tenancy)) return partsOf(text).map(stepOf);
  }
  return undefined;
}

function needsOwnStep(text: SqlText, index: number, tenancy: Tenancy): boolean {
  const statement = text.shape.statements[index] as StatementShape;
  switch (statement.action.kind) {
    case 'plain':
      return false;
    case 'gateway':
      return true;
    case 'signal':
      return isForGateway(partOf(text, index));
    case 'insert-overwrite':
      return tenancy.engine === 'postgres';
    default:
      return text.shape.statements.length === 1 && tenancy.loginSettingsResetBy(statement).length > 0;
  }
}

function stepOf(text: SqlText, index: number, all: readonly SqlText[]): Step {
  const step = emptyStep(true);
  if (index === all.length - 1) step.ending = 'sync';
  const statement = newStatement('', text, step.parameterTypes);
  step.requests.push(
    { kind: 'parse', statement },
    { kind: 'bind', message: BIND, head: decodeBindHead(BIND), statement },
    { kind: 'describe-portal', message: DESCRIBE_PORTAL, portal: '' },
    { kind: 'execute', message: EXECUTE, portal: '', maxRows: 0, statement },
  );
  step.text = text;
  step.reach = Reach.Execute;
  step.onGateway = isForGateway(text);
  return step;
}
