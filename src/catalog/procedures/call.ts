import { closest } from 'fastest-levenshtein';
import type { Row } from '../../engines/engine.js';
import { GatewayError } from '../../errors.js';
import { notAdmin } from '../access.js';
import { cite } from '../text.js';
import { CLASSIFIER_PROCEDURES } from './classifiers.js';
import { CONDITION_PROCEDURES } from './conditions.js';
import { COUNTER_PROCEDURES } from './counters.js';
import { DEFAULT_WAREHOUSE_PROCEDURES } from './default-warehouses.js';
import { EXPLAIN } from './explain.js';
import { RUN_MAINTENANCE } from './maintenance.js';
import type { Call, Procedure } from './procedure.js';
import { QUEUE_PROPERTY_PROCEDURES } from './queue-properties.js';
import { QUEUE_PROCEDURES } from './queues.js';
import { SET_PRIMARY } from './set-primary.js';
import { WAREHOUSE_SIZE_PROCEDURES } from './warehouse-size.js';
import { WAREHOUSE_STATE_PROCEDURES } from './warehouse-state.js';

const PROCEDURES: ReadonlyMap<string, Procedure> = new Map(
  [
    ...QUEUE_PROCEDURES,
    ...QUEUE_PROPERTY_PROCEDURES,
    ...CLASSIFIER_PROCEDURES,
    ...CONDITION_PROCEDURES,
    ...DEFAULT_WAREHOUSE_PROCEDURES,
    ...WAREHOUSE_STATE_PROCEDURES,
    ...WAREHOUSE_SIZE_PROCEDURES,
    ...COUNTER_PROCEDURES,
    EXPLAIN,
    RUN_MAINTENANCE,
    SET_PRIMARY,
  ].map((procedure) => [procedure.name, procedure]),
);

export function findProcedure(name: string): Procedure {
  const procedure = PROCEDURES.get(name);
  if (procedure) return procedure;
  throw new GatewayError('no-such-object', `Sluice has no procedure ${cite(name)}`, {
    hint: `The nearest name is ${closest(name, [...PROCEDURES.keys()])}.`,
  });
}

export async function callProcedure(
  procedure: Procedure,
  values: readonly (string | null)[],
  { client, sources, execution }: Omit<Call, 'warehouse'>,
): Promise<readonly Row[]> {
  const { name, required, optional = [], exactArguments } = procedure;
  if (!procedure.public && !client.isAdmin) throw notAdmin(client, `call ${name}`);
  const most = required.length + optional.length;
  if (values.length < required.length || values.length > (exactArguments ? most : most + 1)) {
    throw new GatewayError('bad-value', `wrong number of arguments (${values.length}) for ${signature(procedure)}`);
  }
  const texts = values.map((value, index) => {
    if (value === null) throw new GatewayError('bad-value', `argument ${index + 1} of ${signature(procedure)} is null`);
    return value;
  });

  const [first = ''] = texts;
  const isWarehouse = !exactArguments && sources.config().warehouses.has(first);
  const namesWarehouse = texts.length > most || (texts.length > required.length && isWarehouse);
  if (namesWarehouse && !isWarehouse) {
    throw new GatewayError('no-such-object', `warehouse ${cite(first)} does not exist`, {
      hint: `The arguments are ${signature(procedure)}.`,
    });
  }
  const warehouse = namesWarehouse ? first : client.facts.warehouse;
  const rows = await procedure.run({ sources, client, warehouse, execution }, ...texts.slice(namesWarehouse ? 1 : 0));
  const entry = { user: client.facts.user, address: client.address, warehouse, arguments: texts };
  if (!procedure.public) sources.log.info(entry, `called ${name}`);
  return rows ?? [];
}

function signature({ name, required, optional = [], exactArguments }: Procedure): string {
  const tail = `${optional.map((each) => ` [, ${each}`).join('')}${']'.repeat(optional.length)}`;
  return `${name}(${exactArguments ? '' : required.length > 0 ? '[warehouse,] ' : '[warehouse]'}${required.join(', ')}${tail})`;
}
