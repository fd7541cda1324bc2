import { type Connection, isFailure, ServerFailure } from '../../../own-connections/connection.js';
import type { TextRow } from '../../../statement/plan.js';
import type { Site } from '../site.js';
import { hashOf, type Parcel } from './parcel.js';

const TABLE = 'sluice_counter_batches';
const FORMAT = 1;

/**
 * One store's rows in the table that says which parcels the server has. By `part`, a row is:
 * - a hash of a key: that row's parcel of this epoch and batch is written;
 * - `floor`: so are all parcels of this epoch up to this batch;
 * - `format`: the store belongs to this server or a copy of it. `batch` is the format of these rows.
 */
export class Markers {
  constructor(
    private readonly site: Site,
    private readonly store: string,
  ) {}

  private get table(): string {
    return this.site.beside(TABLE);
  }

  private get ofStore(): string {
    return `store = ${this.site.dialect.text(this.store)}`;
  }

  /** An account that may not create tables can use one that was made for it. */
  async install(connection: Connection): Promise<void> {
    await connection.run([`SELECT 1 FROM ${this.table} LIMIT 0`]).catch((error: unknown) => {
      if (!isFailure(error, 'missing')) throw error;
      return this.create(connection);
    });
    await connection.run([this.insertOnce('', FORMAT, 'format')]);
  }

  async uninstall(connection: Connection): Promise<void> {
    await connection.run([`DELETE FROM ${this.table} WHERE ${this.ofStore}`]);
  }

  /** One statement, so that a floor which rises meanwhile cannot hide a marker. */
  read(parcels: readonly Parcel[]): string {
    const { text } = this.site.dialect;
    const lowest = new Map<string, number>();
    for (const { epoch, batch } of parcels) lowest.set(epoch, Math.min(batch, lowest.get(epoch) ?? batch));
    const ranges = [...lowest].map(([epoch, batch]) => ` OR epoch = ${text(epoch)} AND batch >= ${Number(batch)}`);
    const parts = new Set(['format', 'floor', ...parcels.map(({ key }) => hashOf(key))]);
    return `SELECT epoch, batch, part FROM ${this.table}
      WHERE ${this.ofStore} AND (epoch = ''${ranges.join('')}) AND part IN ('${[...parts].join("', '")}')`;
  }

  /** Takes the rows of `read`, and gives a test of whether a parcel is written. */
  judge(rows: readonly TextRow[]): (parcel: Parcel) => boolean {
    if (!rows.some(([, batch, part]) => part === 'format' && Number(batch) === FORMAT)) {
      throw new ServerFailure(
        'rejected',
        `this is not the server on which the strategy was set, or ${TABLE} was emptied`,
      );
    }
    const marked = new Set(rows.map((row) => row.join(' ')));
    const floors = rows.filter(([, , part]) => part === 'floor');
    return ({ epoch, batch, key }): boolean =>
      marked.has(`${epoch} ${batch} ${hashOf(key)}`) ||
      floors.some((row) => row[0] === epoch && Number(row[1]) >= batch);
  }

  mark(parcels: readonly Parcel[]): string {
    return this.insert(parcels.map(({ epoch, batch, key }) => this.row(epoch, batch, hashOf(key))));
  }

  /** The floor comes first, so each statement leaves the truth. */
  raiseFloor(epoch: string, batch: number): string[] {
    return [
      this.insertOnce(epoch, batch, 'floor'),
      `DELETE FROM ${this.table} WHERE ${this.ofStore} AND epoch = ${this.site.dialect.text(epoch)}
        AND batch <= ${batch} AND (batch < ${batch} OR part <> 'floor')`,
    ];
  }

  /** Whoever may write it can make a write-back skip amounts, so default privileges are cut down to SELECT. */
  private async create(connection: Connection): Promise<void> {
    const { table } = this;
    const { dialect, definition } = this.site;
    const [, grants = []] = await connection.run([
      `CREATE TABLE IF NOT EXISTS ${table} (store varchar(36) NOT NULL, epoch varchar(36) NOT NULL,
        batch bigint NOT NULL, part varchar(32) NOT NULL, PRIMARY KEY (store, epoch, batch, part))
        ${dialect.tableOptions}`,
      dialect.defaultGrantsOn({ schema: definition.schema, name: TABLE }),
    ]);
    const revokes = grants
      .filter(([, privilege]) => privilege !== 'SELECT')
      .map(([grantee, privilege]) => `REVOKE ${privilege} ON ${table} FROM ${grantee} CASCADE`);
    if (revokes.length > 0) await connection.run(revokes);
  }

  private insertOnce(epoch: string, batch: number, part: string): string {
    return `${this.insert([this.row(epoch, batch, part)])} ${this.site.dialect.orSkip('part')}`;
  }

  private insert(rows: readonly string[]): string {
    return `INSERT INTO ${this.table} (store, epoch, batch, part) VALUES ${rows.join(', ')}`;
  }

  private row(epoch: string, batch: number, part: string): string {
    const { text } = this.site.dialect;
    return `(${text(this.store)}, ${text(epoch)}, ${Number(batch)}, '${part}')`;
  }
}
