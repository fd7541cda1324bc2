import { randomInt } from 'node:crypto';
import type { ClientActivity } from '../catalog/activity.js';
import { HIGHEST_SERVER_PID } from '../postgres/session/gateway-pids.js';
import type { Runs } from '../routing/runs.js';

/** Copying at the end of each statement would cost a busy client thousands of copies a second. */
const COPY_IDLE_TEXTS_MS = 1000;

/** A client of either protocol. */
export interface ClientSession extends ClientActivity {
  readonly warehouse: object;
  readonly client: { readonly runs: Runs };
  /** Ends the session as soon as it is between transactions. */
  dismiss(why: string): void;
}

/** The sessions of the logged-in clients, by the ids that they were given. */
export class Clients {
  private readonly sessions = new Map<number, ClientSession>();
  private readonly departures = new Map<ClientSession, () => void>();
  /** Settle when a session has left and its last statement has stopped. */
  private readonly stays = new Map<ClientSession, Promise<void>>();
  /** Counting up means that no id comes round again while a connection still remembers it. */
  private lastPid = randomInt(HIGHEST_SERVER_PID, 2 ** 30);

  constructor() {
    setInterval(() => this.copyIdleTexts(), COPY_IDLE_TEXTS_MS).unref();
  }

  all(): Iterable<ClientSession> {
    return this.sessions.values();
  }

  get(pid: number): ClientSession | undefined {
    return this.sessions.get(pid);
  }

  nextPid(): number {
    do this.lastPid = this.lastPid === 2 ** 31 - 1 ? HIGHEST_SERVER_PID + 1 : this.lastPid + 1;
    while (this.sessions.has(this.lastPid));
    return this.lastPid;
  }

  add(session: ClientSession): void {
    this.sessions.set(session.pid, session);
    this.stays.set(session, new Promise((resolve) => this.departures.set(session, resolve)));
  }

  async remove(session: ClientSession, stopped: Promise<unknown>): Promise<void> {
    this.sessions.delete(session.pid);
    await stopped;
    this.departures.get(session)?.();
    this.departures.delete(session);
    this.stays.delete(session);
  }

  /** Sends the chosen clients away between transactions, and settles when they have gone. */
  async dismiss(why: string, chosen: (session: ClientSession) => boolean): Promise<void> {
    const stays = [...this.stays].filter(([session]) => chosen(session));
    for (const [session] of stays) session.dismiss(why);
    await Promise.all(stays.map(([, stay]) => stay));
  }

  private copyIdleTexts(): void {
    for (const { state, client } of this.sessions.values()) if (state !== 'active') client.runs.copyLastText();
  }
}
