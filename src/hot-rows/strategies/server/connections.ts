import { type Connection, isFailure } from '../../../own-connections/connection.js';

const PER_LANE = 2;
const IDLE_MS = 10_000;
/** No statement here waits longer than a second for a lock, so a server that takes this long is gone. */
const SILENCE_MS = 30_000;

/** Work that may wait for a row's lock is `patient`, so that it cannot take the connections of the rest. */
export type Lane = 'quick' | 'patient';

interface Idle {
  readonly connection: Connection;
  readonly timer: NodeJS.Timeout;
}

/** The gateway's own few connections to one database. */
export class Connections {
  private readonly idle: Idle[] = [];
  private readonly busy = new Set<Connection>();
  private readonly lanes: Record<Lane, { running: number; readonly waiting: (() => void)[] }> = {
    quick: { running: 0, waiting: [] },
    patient: { running: 0, waiting: [] },
  };

  constructor(
    private readonly connect: () => Promise<Connection>,
    private readonly staysOpen: () => boolean,
  ) {}

  /** A transaction that `work` leaves by throwing is rolled back. */
  async use<Result>(name: Lane, work: (connection: Connection) => Promise<Result>): Promise<Result> {
    const lane = this.lanes[name];
    if (lane.running < PER_LANE) lane.running++;
    else await new Promise<void>((resolve) => lane.waiting.push(resolve));
    try {
      return await this.lend(this.takeIdle() ?? (await this.connect()), work);
    } finally {
      const next = lane.waiting.shift();
      if (next) next();
      else lane.running--;
    }
  }

  async closeIdle(): Promise<void> {
    const ends: Promise<void>[] = [];
    for (let connection = this.takeIdle(); connection; connection = this.takeIdle()) ends.push(connection.end());
    await Promise.allSettled(ends);
  }

  destroy(): void {
    for (const connection of this.busy) connection.destroy();
    void this.closeIdle();
  }

  private async lend<Result>(
    connection: Connection,
    work: (connection: Connection) => Promise<Result>,
  ): Promise<Result> {
    const deadline = setTimeout(() => connection.destroy(), SILENCE_MS).unref();
    this.busy.add(connection);
    try {
      return await work(connection);
    } catch (error) {
      if (!isFailure(error, 'locked', 'rejected', 'missing')) connection.destroy();
      else await connection.run(['ROLLBACK']).catch(() => connection.destroy());
      throw error;
    } finally {
      clearTimeout(deadline);
      this.busy.delete(connection);
      if (connection.isOpen) this.rest(connection);
    }
  }

  private rest(connection: Connection): void {
    const end = (): void => {
      this.idle.splice(this.idle.indexOf(idle), 1);
      connection.end().catch(() => {});
    };
    const idle: Idle = { connection, timer: setTimeout(end, this.staysOpen() ? IDLE_MS : 0).unref() };
    this.idle.push(idle);
  }

  private takeIdle(): Connection | undefined {
    for (let idle = this.idle.pop(); idle; idle = this.idle.pop()) {
      clearTimeout(idle.timer);
      if (idle.connection.isOpen) return idle.connection;
    }
    return undefined;
  }
}
