import { timeOfDay } from '../../admission/elastic-plan.js';
import { NO_LIMIT } from '../../admission/queue-properties.js';
import { GatewayError } from '../../errors.js';
import { editWarehouse } from './edits.js';
import { type Call, type Procedure, warn } from './procedure.js';
import { badValue, checkRoom, readInteger } from './values.js';

const MAX_SLOTS = 100_000;
const MAX_PLANS = 48;

function alter(call: Call, name: string, value: string): Promise<void> {
  const slots = value.trim().toLowerCase() === 'default' ? undefined : readInteger('slots', value, NO_LIMIT, MAX_SLOTS);
  if (slots === 0)
    throw badValue('slots', value, `1 or more, or ${NO_LIMIT} for no limit; sluice.pause holds all work`);
  return editWarehouse(call, name, (warehouse) => ({ ...warehouse, slots }));
}

function readTime(what: string, value: string): string {
  const time = value.trim().padStart(5, '0');
  if (/^([01]\d|2[0-3]):[0-5]\d$/.test(time) || (what === 'end' && time === '24:00')) return time;
  throw badValue(`${what} time`, value, 'HH:MM');
}

function readTimeZone(value: string): string {
  try {
    timeOfDay(0, value.trim());
    return value.trim();
  } catch {
    throw badValue('time zone', value, 'a name such as Europe/Paris or UTC');
  }
}

/** A plan is known by its two times. No extra slots removes it. */
async function setElasticPlan(
  call: Call,
  name: string,
  from: string,
  to: string,
  extra: string,
  zone = 'UTC',
): Promise<void> {
  const [start, end] = [readTime('start', from), readTime('end', to)];
  const plan = {
    start,
    end,
    extraSlots: readInteger('extra_slots', extra, 0, MAX_SLOTS),
    timeZone: readTimeZone(zone),
  };
  if (start === end) throw badValue('end time', to, 'different from the start; a whole day is 00:00 to 24:00');
  await editWarehouse(call, name, (warehouse) => {
    const others = warehouse.elasticPlans.filter((each) => each.start !== start || each.end !== end);
    checkRoom(others.length, MAX_PLANS, `warehouse ${name}`, 'elastic plans');
    if (plan.extraSlots > 0) return { ...warehouse, elasticPlans: [...others, plan] };
    if (others.length < warehouse.elasticPlans.length) return { ...warehouse, elasticPlans: others };
    throw new GatewayError('no-such-object', `warehouse ${name} has no elastic plan from ${start} to ${end}`);
  });
  if (plan.extraSlots > 0 && call.sources.admission.warehouse(name).scheduler.limit === Infinity) {
    warn(call, `the plan has no effect while warehouse ${name} has no limit on its slots; hg_alter_warehouse sets one`);
  }
}

export const WAREHOUSE_SIZE_PROCEDURES: readonly Procedure[] = [
  { name: 'hg_alter_warehouse', required: ['warehouse', 'slots'], exactArguments: true, run: alter },
  {
    name: 'sluice.set_elastic_plan',
    required: ['warehouse', 'start', 'end', 'extra_slots'],
    optional: ['time_zone'],
    exactArguments: true,
    run: setElasticPlan,
  },
];
