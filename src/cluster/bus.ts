import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import type { Membership } from './membership.js';
import { redisKey, type Store } from './store.js';
import type { Answer, Answerers, Question, Topic } from './topics.js';

const ANSWER_WITHIN_MS = 3000;
/** Anybody who can reach the port can send cancel requests, so they must not be able to flood Redis. */
const MAX_OPEN_CANCELS = 200;
const QUESTIONS = 'questions';

interface Envelope {
  readonly id: string;
  readonly from: string;
  readonly topic: Topic;
  readonly question: never;
}

export interface Replies<Value> {
  readonly answers: readonly { readonly id: string; readonly gateway: string; readonly value: Value }[];
  /** Why these may not be all. */
  readonly gap: string | undefined;
}

/** Questions to all other gateways. Answers go through a list, since Redis drops a listener that gets much at once. */
export class Bus {
  answerers: Answerers | undefined;
  private readonly open = new Map<string, () => void>();
  private openCancels = 0;

  constructor(
    private readonly store: Store,
    private readonly membership: Pick<Membership, 'id' | 'members' | 'outage'>,
    private readonly name: string,
    private readonly log: Logger,
  ) {
    store.listen(QUESTIONS, (message) => {
      this.answer(message).catch((error: unknown) => log.warn({ err: error }, 'could not answer another gateway'));
    });
    store.listen(`answers:${membership.id}`, (id) => this.open.get(id)?.());
  }

  /** It never rejects. */
  async ask<Name extends Topic>(topic: Name, question: Question<Name>): Promise<Replies<Answer<Name>>> {
    const { outage, members, id: from } = this.membership;
    const others = members.length - 1;
    if (outage) return { answers: [], gap: `the cluster's Redis is down (${outage.trouble})` };
    if (others <= 0) return { answers: [], gap: undefined };
    const cancels = Number(topic === 'cancel');
    if (this.openCancels + cancels > MAX_OPEN_CANCELS) return { answers: [], gap: 'too many cancels are under way' };
    const id = randomUUID();
    this.openCancels += cancels;
    try {
      const texts = await this.collect(id, JSON.stringify({ id, from, topic, question }), others);
      const silent = others - texts.length;
      return {
        answers: texts.map((text) => JSON.parse(text)),
        gap: silent > 0 ? `${silent} other gateway(s) did not answer` : undefined,
      };
    } catch (error) {
      this.log.debug({ err: error, topic }, 'could not ask the other gateways');
      return { answers: [], gap: `the cluster's Redis is down (${(error as Error).message})` };
    } finally {
      this.open.delete(id);
      this.openCancels -= cancels;
    }
  }

  private async collect(id: string, message: string, others: number): Promise<string[]> {
    const { store } = this;
    let answered = 0;
    let wake = (): void => {};
    this.open.set(id, () => {
      answered++;
      wake();
    });
    // A gateway that was killed is still on the roster, and one that is frozen still listens.
    const listeners = await store.use((redis) => redis.publish(store.channel(QUESTIONS), message));
    const expected = Math.min(others, listeners - 1);
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, ANSWER_WITHIN_MS);
      wake = (): void => {
        if (answered < expected) return;
        clearTimeout(timer);
        resolve();
      };
      wake();
    });
    return (await store.use((redis) => redis.lpop(answersKey(id), listeners))) ?? [];
  }

  private async answer(message: string): Promise<void> {
    const { store, membership } = this;
    const { id, from, topic, question } = JSON.parse(message) as Envelope;
    const answerer = this.answerers?.[topic];
    if (from === membership.id || !answerer) return;
    const text = JSON.stringify({ id: membership.id, gateway: this.name, value: await answerer(question) });
    const key = answersKey(id);
    const channel = store.channel(`answers:${from}`);
    await store.use((redis) =>
      redis
        .multi()
        .rpush(key, text)
        .pexpire(key, 2 * ANSWER_WITHIN_MS)
        .publish(channel, id)
        .exec(),
    );
  }
}

function answersKey(id: string): string {
  return redisKey(`answers:${id}`);
}
