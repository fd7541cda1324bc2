import type { ClientFacts } from '../../admission/ticket.js';
import type { ClientActivity, StatementRun } from '../../catalog/activity.js';
import { truncate } from '../../catalog/text.js';
import type { RowForm } from '../../statement/rows/form.js';
import type { StatementShape } from '../../statement/shape.js';
import type { HotRowHost } from '../host.js';
import { adviceOnSet, TIMEOUT_VARIABLE } from './lock-timeout.js';
import { type Advice, adviceOn, lockThenUpdate, mayBeSameRow } from './rules.js';
import { Unclosed } from './script-lexer.js';
import { statementsOf } from './script-statements.js';

export const MAX_SIGHTINGS = 1000;
const MAX_TEXT_LENGTH = 2048;
/** Locking reads that are remembered for one transaction. */
const MAX_LOCKED = 8;
/** A SET is lexed again for its value, which must not hold up other clients. */
const MAX_SET_BYTES = 4096;

/** One finding on one statement of one account. Times are `performance.now()`. */
export interface Sighting {
  readonly advice: Advice;
  readonly client: ClientFacts;
  readonly digest: string;
  /** It holds no literal. */
  readonly query: string;
  readonly firstSeenAt: number;
  lastSeenAt: number;
  calls: number;
}

/** What is worked out once for a shape. */
interface Review {
  readonly advice: readonly Advice[];
  readonly sightings: WeakMap<ClientFacts, readonly Sighting[]>;
}

/** Reviews live traffic. A statement that locks no row costs a few comparisons, and one that does a few look-ups. */
export class Advisor {
  private readonly kept = new Map<string, Sighting>();
  private reviews = new WeakMap<StatementShape, Review>();
  private readonly locked = new WeakMap<ClientActivity, StatementShape[]>();

  constructor(readonly host: HotRowHost) {}

  /** Called for every finished statement. */
  see(client: ClientActivity, run: StatementRun): void {
    if (run.error) return;
    let setsTimeout = false;
    for (const statement of run.text.shape.statements) {
      const { row, action } = statement;
      if (row) {
        if (row.locks) this.seeLock(client, run, statement, row);
      } else if (action.kind === 'commit' || action.kind === 'rollback' || action.kind === 'begin')
        this.locked.delete(client);
      else if (!setsTimeout && statement.commandTag === 'SET' && client.engine === 'mysql') {
        setsTimeout = statement.normalized.includes(TIMEOUT_VARIABLE);
        if (setsTimeout) this.seeTimeout(client, run, statement);
      }
    }
  }

  /** The most frequent first. */
  sightings(): Sighting[] {
    return [...this.kept.values()].sort((a, b) => b.calls - a.calls);
  }

  private seeLock(client: ClientActivity, run: StatementRun, statement: StatementShape, row: RowForm): void {
    const locked = this.locked.get(client);
    if (row.command === 'SELECT') {
      if (!locked?.includes(statement)) this.locked.set(client, [...(locked ?? []).slice(1 - MAX_LOCKED), statement]);
      return;
    }
    const at = locked ? locked.findLastIndex((read) => mayBeSameRow(read.row as RowForm, row)) : -1;
    if (at >= 0) this.count(client.facts, run, locked?.splice(at, 1)[0] as StatementShape);
    if (row.increment) this.count(client.facts, run, statement);
  }

  private seeTimeout({ facts }: ClientActivity, run: StatementRun, statement: StatementShape): void {
    const bytes = run.text.bytes.subarray(0, MAX_SET_BYTES);
    try {
      for (const { tokens } of statementsOf(bytes, 'mysql')) {
        const advice = adviceOnSet(bytes, tokens);
        if (advice) tally(this.sightingOf(facts, run, statement, advice), run);
      }
    } catch (error) {
      if (!(error instanceof Unclosed)) throw error;
    }
  }

  private count(client: ClientFacts, run: StatementRun, statement: StatementShape): void {
    const review = this.reviews.get(statement) ?? this.review(statement);
    let sightings = review.sightings.get(client);
    if (!sightings) {
      sightings = review.advice.map((advice) => this.sightingOf(client, run, statement, advice));
      review.sightings.set(client, sightings);
    }
    for (const sighting of sightings) tally(sighting, run);
  }

  private review(statement: StatementShape): Review {
    const form = statement.row as RowForm;
    const advice = form.command === 'SELECT' ? [lockThenUpdate(form)] : adviceOn(form, statement.normalized);
    const review = { advice, sightings: new WeakMap() };
    this.reviews.set(statement, review);
    return review;
  }

  private sightingOf(
    client: ClientFacts,
    { arrivedAt }: StatementRun,
    { digest, normalized }: StatementShape,
    advice: Advice,
  ): Sighting {
    const key = JSON.stringify([client.warehouse, client.database, client.user, digest, advice.rule]);
    const known = this.kept.get(key);
    if (known) return known;
    if (this.kept.size >= MAX_SIGHTINGS) this.dropOlderHalf();
    const query = truncate(normalized, MAX_TEXT_LENGTH);
    const sighting = { advice, client, digest, query, firstSeenAt: arrivedAt, lastSeenAt: arrivedAt, calls: 0 };
    this.kept.set(key, sighting);
    return sighting;
  }

  /** The reviews go too, or they would count into what is no longer shown. */
  private dropOlderHalf(): void {
    const newestFirst = [...this.kept].sort(([, a], [, b]) => b.lastSeenAt - a.lastSeenAt);
    for (const [key] of newestFirst.slice(MAX_SIGHTINGS / 2)) this.kept.delete(key);
    this.reviews = new WeakMap();
  }
}

function tally(sighting: Sighting, { arrivedAt }: StatementRun): void {
  sighting.calls++;
  sighting.lastSeenAt = arrivedAt;
}
