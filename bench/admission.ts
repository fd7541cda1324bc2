import { Admission } from '../src/admission/admission.js';
import { systemClock } from '../src/admission/clock.js';
import { NO_DEFINITIONS, type QueueDefinition } from '../src/admission/definitions.js';
import type { Applicant, Demand, Placement, Ticket } from '../src/admission/ticket.js';
import type { Plan } from './compare.js';
import { markdownTable, median, spread, verdict, whole } from './figures.js';

const FEW = 100;
const MANY = 10_000;
/** What "about the same" is taken to mean. */
const TARGET = 1.5;
const STATEMENTS = 500_000;
const WAREHOUSE = 'w';
const SLOTS = 16;
/** Few enough that nearly all waiters stand behind their user's cap. */
const USERS = 7;
const QUEUES: readonly QueueDefinition[] = [1, 2, 4, 8].map((weight) => ({
  warehouse: WAREHOUSE,
  name: `weight_${weight}`,
  properties: { weight, max_concurrency: 12, max_concurrency_per_user: 2, queue_timeout_ms: 60_000 },
  classifiers: [],
}));

/** The cost of a statement's wait, start and end with few waiters and with many, as a Markdown table. */
export function admissionCost({ rounds }: Plan): string {
  for (const waiters of [FEW, MANY]) microsecondsPerStatement(waiters);
  const runs = Array.from({ length: rounds }, () => ({
    few: microsecondsPerStatement(FEW),
    many: microsecondsPerStatement(MANY),
  }));
  const ratios = runs.map(({ few, many }) => many / few);
  const row = [
    'admission',
    ...[runs.map(({ few }) => few), runs.map(({ many }) => many)].map((costs) => `${median(costs).toFixed(2)} µs`),
    `${median(ratios).toFixed(2)}x`,
    spread(ratios, (ratio) => ratio.toFixed(2)),
    `at most ${verdict(TARGET, median(ratios) <= TARGET)}`,
  ];
  return markdownTable(
    ['Scenario', `${FEW} waiters`, `${whole(MANY)} waiters`, 'Median ratio', 'Spread', 'Target'],
    [row],
  );
}

/** Each client asks again as soon as its statement ends, so the number of waiters stays the same. */
function microsecondsPerStatement(waiters: number): number {
  const admission = new Admission(systemClock, (error) => {
    throw error;
  });
  admission.resize({ warehouseSlots: new Map([[WAREHOUSE, SLOTS]]), serverlessSlots: 1, serverlessWaitMs: Infinity });
  admission.define({ ...NO_DEFINITIONS, queues: QUEUES });
  const running: Client[] = [];
  const clients = Array.from({ length: waiters + SLOTS }, (_, index) => new Client(admission, running, index));
  for (const client of clients) client.askAgain();

  const start = performance.now();
  for (let count = 0; count < STATEMENTS; count++) (running.shift() as Client).askAgain();
  const elapsedMs = performance.now() - start;

  if (running.length !== SLOTS) throw new Error(`${running.length} statements hold the ${SLOTS} slots`);
  for (const client of clients) client.ticket?.release();
  return (1000 * elapsedMs) / STATEMENTS;
}

class Client implements Applicant {
  ticket: Ticket | undefined;
  private readonly placement: Placement;
  private readonly demand: Demand;

  constructor(
    private readonly admission: Admission,
    private readonly running: Client[],
    index: number,
  ) {
    const { name } = QUEUES[index % QUEUES.length] as QueueDefinition;
    this.placement = { warehouse: WAREHOUSE, queue: name, classifier: undefined };
    this.demand = { user: `user_${index % USERS}`, digest: '', inTransaction: false, holdsSlot: false };
  }

  askAgain(): void {
    this.ticket?.release();
    this.ticket = this.admission.request(this.placement, this, this.demand);
    if (this.ticket.state === 'running') this.onDecided();
  }

  onDecided(): void {
    this.running.push(this);
  }

  onStillWaiting(): void {}
}
