import type { Site } from '../site.js';
import type { Markers } from './markers.js';
import type { Parcel } from './parcel.js';

const EVERY_MS = 1000;

/** Keeps the marker table small: one floor takes the place of the markers of all batches that are whole. */
export class Floors {
  /** By epoch, the last batch that has markers. */
  private readonly marked = new Map<string, number>();
  private timer: NodeJS.Timeout | undefined;
  private raising: Promise<void> | undefined;

  constructor(
    private readonly site: Site,
    private readonly markers: Markers,
    private readonly outstanding: () => Iterable<Parcel>,
  ) {}

  onWritten(parcels: readonly Parcel[]): void {
    for (const { epoch, batch } of parcels) this.marked.set(epoch, Math.max(batch, this.marked.get(epoch) ?? 0));
    this.timer ??= setTimeout(() => {
      this.raising = this.raise().then(() => {
        this.timer = undefined;
      });
    }, EVERY_MS).unref();
  }

  async stop(): Promise<void> {
    await this.raising;
    clearTimeout(this.timer);
  }

  /** What fails is done after the next write. */
  private async raise(): Promise<void> {
    const { site, marked } = this;
    const floors = new Map(marked);
    for (const { epoch, batch } of this.outstanding()) {
      if (batch <= (floors.get(epoch) ?? 0)) floors.set(epoch, batch - 1);
    }
    const statements = [...floors].flatMap(([epoch, batch]) => this.markers.raiseFloor(epoch, batch));
    if (statements.length === 0 || site.server.door.state !== 'running') return;
    const isRaised = await site.use('quick', (connection) => connection.run(statements)).catch(() => false);
    for (const [epoch, batch] of isRaised ? floors : []) if (marked.get(epoch) === batch) marked.delete(epoch);
  }
}
