import { closest } from 'fastest-levenshtein';
import type { Row } from '../../engines/engine.js';
import { GatewayError } from '../../errors.js';
import { notAdmin } from '../access.js';
import type { ClientActivity } from '../activity.js';
import type { Sources } from '../sources.js';
import { cite } from '../text.js';
import { CLASSIFIER_PROCEDURES } from './classifiers.js';
import { CONDITION_PROCEDURES } from './conditions.js';
import { EXPLAIN } from './explain.js';
import type { Procedure } from './procedure.js';
import { QUEUE_PROPERTY_PROCEDURES } from './queue-properties.js';
import { QUEUE_PROCEDURES } from './queues.js';

const PROCEDURES: ReadonlyMap<string, Procedure> = new Map(
  [...QUEUE_PROCEDURES, ...QUEUE_PROPERTY_PROCEDURES, ...CLASSIFIER_PROCEDURES, ...CONDITION_PROCEDURES, EXPLAIN].map(
    (procedure) => [procedure.name, procedure],
  ),
);

const NOT_SUPPORTED = new Set([
  'hg_set_default_warehouse',
  'hg_set_user_default_warehouse',
  'hg_suspend_warehouse',
  'hg_resume_warehouse',
  'hg_alter_warehouse',
  'sluice.set_elastic_plan',
  'sluice.pause',
  'sluice.resume',
]);

export function findProcedure(name: string): Procedure {
  const procedure = PROCEDURES.get(name);
  if (procedure) return procedure;
  if (NOT_SUPPORTED.has(name)) {
    throw new GatewayError('not-supported', `${name} is not supported by this release of Sluice`);
  }
  throw new GatewayError('no-such-object', `Sluice has no procedure ${cite(name)}`, {
    hint: `The nearest name is ${closest(name, [...PROCEDURES.keys()])}.`,
  });
}

export async function callProcedure(
  procedure: Procedure,
  values: readonly (string | null)[],
  client: ClientActivity,
  sources: Sources,
): Promise<readonly Row[]> {
  const { name, required, optional = [] } = procedure;
  if (!procedure.public && !client.isAdmin) throw notAdmin(client, `call ${name}`);
  const most = required.length + optional.length;
  if (values.length < required.length || values.length > (procedure.public ? most : most + 1)) {
    throw new GatewayError('bad-value', `wrong number of arguments (${values.length}) for ${signature(procedure)}`);
  }
  const texts = values.map((value, index) => {
    if (value === null) throw new GatewayError('bad-value', `argument ${index + 1} of ${signature(procedure)} is null`);
    return value;
  });

  const [first = ''] = texts;
  const isWarehouse = sources.config().warehouses.has(first);
  const namesWarehouse = texts.length > most || (texts.length > required.length && isWarehouse);
  if (namesWarehouse && !isWarehouse) {
    throw new GatewayError('no-such-object', `warehouse ${cite(first)} does not exist`, {
      hint: `The arguments are ${signature(procedure)}.`,
    });
  }
  const warehouse = namesWarehouse ? first : client.facts.warehouse;
  const rows = await procedure.run({ sources, client, warehouse }, ...texts.slice(namesWarehouse ? 1 : 0));
  if (!procedure.public) sources.log.info({ user: client.facts.user, warehouse, arguments: texts }, `called ${name}`);
  return rows ?? [];
}

function signature({ name, required, optional = [], public: isPublic }: Procedure): string {
  const tail = `${optional.map((each) => ` [, ${each}`).join('')}${']'.repeat(optional.length)}`;
  return `${name}(${isPublic ? '' : '[warehouse,] '}${required.join(', ')}${tail})`;
}
