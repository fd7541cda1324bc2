import { LRUCache } from 'lru-cache';
import type { StatementFacts } from '../statement/plan.js';
import { CONDITIONS, type Subject } from './conditions.js';
import { DEFAULT_QUEUE, type QueueDefinition } from './definitions.js';
import { compileRules, matches, type Rule } from './rule.js';
import type { ClientFacts, Placement } from './ticket.js';

const MAX_PROFILES = 256;

/** Shared by the clients that no classifier tells apart, so that the cache does not grow with their number. */
interface Profile {
  readonly candidates: readonly Rule[];
  readonly winners: WeakMap<StatementFacts, Rule>;
}

/** The classifiers of one warehouse under one version of the definitions. */
export class Classifiers {
  readonly rules: readonly Rule[];
  private readonly fallback: Rule;
  private readonly untagged: Rule[] = [];
  /** Tags differ between runs of one statement, so rules that read them are indexed instead of cached. */
  private readonly byTag = new Map<string, Rule[]>();
  private readonly profileByClient = new WeakMap<ClientFacts, Profile>();
  private readonly profiles = new LRUCache<string, Profile>({ max: MAX_PROFILES });

  constructor(warehouse: string, queues: readonly QueueDefinition[]) {
    this.rules = compileRules(queues);
    const placement = { warehouse, queue: DEFAULT_QUEUE, classifier: undefined };
    this.fallback = { rank: this.rules.length, priority: 0, placement, tests: [] };
    for (const rule of this.rules) {
      const tags = rule.tests.find((test) => test.condition === 'tag')?.values;
      if (tags === undefined) this.untagged.push(rule);
      for (const tag of tags ?? []) this.byTag.set(tag, [...(this.byTag.get(tag) ?? []), rule]);
    }
  }

  place(facts: StatementFacts, client: ClientFacts, tags: readonly string[]): Placement {
    let winner = this.profileByClient.get(client)?.winners.get(facts) ?? this.bestUntagged({ facts, client, tags: [] });
    for (const tag of tags) {
      for (const rule of this.byTag.get(tag) ?? []) {
        if (rule.rank >= winner.rank) break;
        if (matches(rule, { facts, client, tags })) winner = rule;
      }
    }
    return winner.placement;
  }

  private bestUntagged(subject: Subject): Rule {
    const { candidates, winners } = this.profileByClient.get(subject.client) ?? this.findProfile(subject);
    const winner = winners.get(subject.facts) ?? candidates.find((rule) => matches(rule, subject)) ?? this.fallback;
    winners.set(subject.facts, winner);
    return winner;
  }

  private findProfile(subject: Subject): Profile {
    const candidates = this.untagged.filter((rule) =>
      rule.tests.every((test) => CONDITIONS[test.condition].scope !== 'client' || test.holds(subject)),
    );
    const key = `${candidates.map((rule) => rule.rank)}/${subject.client.database}`;
    const profile = this.profiles.get(key) ?? { candidates, winners: new WeakMap() };
    this.profiles.set(key, profile);
    this.profileByClient.set(subject.client, profile);
    return profile;
  }
}
