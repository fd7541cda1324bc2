import { setTimeout as delay } from 'node:timers/promises';
import { GatewayError } from '../../errors.js';
import {
  type CounterOptions,
  isEarly,
  leftoversOf,
  OPTIONS_OF,
  type TablePlace,
  titleOf,
} from '../../hot-rows/strategies/definition.js';
import type { StrategyName } from '../../hot-rows/strategies/strategy.js';
import { messageOf } from '../../own-connections/connection.js';
import { cite } from '../text.js';
import { findColumn } from './counter-column.js';
import { type Call, type Procedure, warn } from './procedure.js';
import { badValue, readChoice, readInteger } from './values.js';

const STRATEGIES = Object.keys(OPTIONS_OF) as StrategyName[];
const MOST: CounterOptions = { window_ms: 3_600_000, max_hits: 1_000_000_000, shards: 1024 };
const LEAVING_WAIT_MS = 10_000;
const LOOK_EVERY_MS = 10;

function readOptions(strategy: StrategyName, json: string): Partial<CounterOptions> {
  let given: unknown;
  try {
    given = JSON.parse(json);
  } catch {
    given = undefined;
  }
  if (typeof given !== 'object' || given === null || Array.isArray(given)) {
    throw badValue('options', json, 'a JSON object, such as {"window_ms": 200}');
  }
  const known = OPTIONS_OF[strategy];
  const entries = Object.entries(given).map(([name, value]) => {
    const option = known.find((each) => each === name);
    if (option) return [option, readInteger(option, JSON.stringify(value), 1, MOST[option])];
    const those = known.length > 0 ? `its options are ${known.join(' and ')}` : 'it takes none';
    throw new GatewayError('bad-value', `the strategy ${strategy} has no option ${cite(name)}: ${those}`);
  });
  return Object.fromEntries(entries);
}

async function setStrategy(call: Call, table: string, column: string, name: string, json = '{}'): Promise<void> {
  const strategy = readChoice('strategy', name, STRATEGIES);
  const options = readOptions(strategy, json);
  if (call.client.engine === 'trino') throw new GatewayError('not-supported', 'Trino has no keys, and so no counters');
  if (isEarly(strategy) && call.client.engine === 'duckdb') {
    throw new GatewayError(
      'not-supported',
      `the strategy ${strategy} is not for DuckDB, which takes only merge and off`,
    );
  }
  if (isEarly(strategy) && call.sources.cluster) {
    const why = 'other gateways would not see the amounts that this one has pending';
    throw new GatewayError('not-supported', `the strategy ${strategy} is not safe in a cluster: ${why}`, {
      hint: 'A cluster takes merge and off.',
    });
  }
  const found = await findColumn(call, table, column, !isEarly(strategy));
  const choice = { place: found.place, table: found.table, counter: { column: found.column, strategy, options } };
  for (const warning of await call.sources.hotRows.counters.choose(choice)) warn(call, warning);
  await awaitLeaving(call, found.place);
}

/** It returns when the table itself has every amount, so that a script can read it directly next. */
async function awaitLeaving(call: Call, place: TablePlace): Promise<void> {
  const deadline = performance.now() + LEAVING_WAIT_MS;
  for (;;) {
    const table = call.sources.hotRows.counters.tableAt(place);
    const [strategy] = table ? leftoversOf(table.definition) : [];
    if (!table || !strategy) return;
    const isKept = table.stores.get(strategy)?.kept().length !== 0;
    if (isKept || table.site.server.door.state !== 'running' || performance.now() >= deadline) {
      const where = isKept ? 'sluice.counter_failures' : 'sluice.counters';
      return warn(
        call,
        `the ${strategy} store of ${titleOf(place)} is not empty yet, and goes once it is: see ${where}`,
      );
    }
    await delay(LOOK_EVERY_MS);
    call.execution.signal.throwIfAborted();
  }
}

async function resolveFailure({ sources, execution }: Call, id: string, action: string): Promise<void> {
  const resolution = readChoice('action', action, ['retry', 'discard']);
  const failures = sources.hotRows.counters.tables.flatMap((table) =>
    [...table.stores.values()].flatMap((store) => store.kept().map((kept) => ({ table, store, kept }))),
  );
  const named = failures.filter(({ kept }) => id === 'all' || id === kept.id);
  if (named.length === 0 && id !== 'all') {
    throw new GatewayError('no-such-object', `sluice.counter_failures has no failure_id ${cite(id)}`);
  }
  const refused: string[] = [];
  for (const { table, store, kept } of named) {
    execution.signal.throwIfAborted();
    try {
      await sources.hotRows.counters.resolve(table, store, kept.id, resolution);
      const amounts = [...kept.amounts].map(([column, units]) => `${column} ${table.site.show(column, units)}`);
      table.log.warn({ row: table.site.describe(kept.key), amounts, resolution }, 'resolved amounts that were kept');
    } catch (error) {
      refused.push(`${kept.id}: ${messageOf(error)}`);
    }
  }
  if (refused.length === 0) return;
  throw new GatewayError('bad-value', `${refused.length} of ${named.length} failure(s) are still kept. ${refused[0]}`);
}

export const COUNTER_PROCEDURES: readonly Procedure[] = [
  {
    name: 'sluice.set_counter_strategy',
    required: ['table', 'column', 'strategy'],
    optional: ['options'],
    exactArguments: true,
    run: setStrategy,
  },
  {
    name: 'sluice.resolve_counter_failure',
    required: ['failure_id', 'action'],
    exactArguments: true,
    run: resolveFailure,
  },
];
