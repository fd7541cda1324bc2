import type { SqlError } from '../../../errors.js';
import type { MemoryUser } from '../../buffer-limit.js';

/** What the tuner must know of a client. */
export interface TunedClient extends MemoryUser {
  /** It is running a statement that a queue has admitted. */
  isAdmitted(): boolean;
  /** By the properties of that statement. */
  whyNoSpill(): string | undefined;
  onProgress(percent: number): void;
}

/** One client's place at the tuner. */
export interface Seat {
  readonly client: TunedClient;
  /** Runs a statement, or a commit, once the instance's limits have room for it. */
  run<T>(command: string, work: () => Promise<T>): Promise<T>;
  explain(error: SqlError): SqlError;
  leave(): void;
}

/** For a session that no queue governs. */
export const UNGOVERNED: TunedClient = {
  memoryLimits: (): undefined => undefined,
  bufferedBytes: (): number => 0,
  isAdmitted: (): boolean => false,
  whyNoSpill: (): undefined => undefined,
  onProgress: (): void => {},
};

/** What runs on the instance at one moment. */
export interface Load {
  readonly statements: number;
  /** Those that may spill. */
  readonly spillers: number;
  /** Their limits together. Undefined if there is none, or one of them has no limit. */
  readonly bytes: number | undefined;
}

export function loadOf(clients: Iterable<TunedClient>): Load {
  let statements = 0;
  let spillers = 0;
  let bytes = 0;
  for (const client of clients) {
    if (!client.isAdmitted()) continue;
    const { engine, total } = client.memoryLimits() ?? {};
    statements++;
    if (client.whyNoSpill() === undefined) spillers++;
    bytes += Math.max(0, Math.min(engine?.bytes ?? Infinity, total ? total.bytes - client.bufferedBytes() : Infinity));
  }
  return { statements, spillers, bytes: statements > 0 && Number.isFinite(bytes) ? bytes : undefined };
}
