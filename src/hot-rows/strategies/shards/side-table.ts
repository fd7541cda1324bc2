import { GatewayError } from '../../../errors.js';
import { type Connection, isFailure } from '../../../own-connections/connection.js';
import type { StoredColumn } from '../definition.js';
import type { ObjectName } from '../server/dialect.js';
import type { Site } from '../site.js';
import { copyGrants } from './grants.js';

const COMMENT = 'Sluice counter shards, format 1';

/** The slot that holds minus all that has been folded, and the newest timestamps that have. */
export const WATERMARK = -1;

/**
 * `<table>_shards` and its view. Slots only ever add up, so a fold needs no lock on them, and a counter's total is
 * always its row plus all of that row's slots.
 */
export class SideTable {
  constructor(private readonly site: Site) {}

  get name(): ObjectName {
    const { schema, name } = this.site.definition;
    return { schema, name: `${name}_shards` };
  }

  get viewName(): ObjectName {
    const { schema, name } = this.site.definition;
    return { schema, name: `${name}_totals` };
  }

  get table(): string {
    return this.site.beside(this.name.name);
  }

  get counters(): StoredColumn[] {
    return this.site.definition.sharded.filter(({ kind }) => kind !== 'time');
  }

  get stamps(): StoredColumn[] {
    return this.site.definition.sharded.filter(({ kind }) => kind === 'time');
  }

  /** Makes it, or adds what it lacks. If that fails, a table that was not there before is not there after. */
  async install(connection: Connection): Promise<void> {
    const { site, table } = this;
    const { dialect, definition } = site;
    const [[own] = [], [view] = []] = await connection.run([this.name, this.viewName].map(dialect.commentOf));
    if (own ? own[0] !== COMMENT : view) {
      const { schema, name } = own ? this.name : this.viewName;
      throw new GatewayError('already-exists', `the shard strategy needs the name ${schema}.${name}, which is taken`);
    }
    if (!own) await connection.run(dialect.createSide(table, site.main, site.names(definition.key), COMMENT));
    try {
      const [present = []] = await connection.run([dialect.rightsOn(this.name)]);
      const lacking = definition.sharded.filter(({ name }) => !present.some(([column]) => column === name));
      const additions = lacking.map(({ name, kind, type, scale = 0 }) => {
        return `ADD ${dialect.name(name)} ${kind === 'time' ? `${type} NULL` : `${dialect.wideType(scale)} NOT NULL DEFAULT 0`}`;
      });
      const alter = additions.length > 0 ? [`ALTER TABLE ${table} ${additions.join(', ')}`] : [];
      await connection.run([...alter, this.createView()]);
      await copyGrants(connection, site, this);
    } catch (error) {
      if (!own) await connection.run(this.drop()).catch(() => {});
      throw error;
    }
  }

  /** Waits for every transaction that has used it. False if it still holds amounts, and so is still there. */
  async uninstall(connection: Connection): Promise<boolean> {
    const { dialect } = this.site;
    const [dropView = '', dropTable = ''] = this.drop();
    try {
      // The view goes first, since a reader of it takes its locks in that order.
      await connection.run([dropView]);
      const results = await connection.run([...dialect.lockTable(this.table), this.unfolded()]);
      const isEmpty = results.at(-1)?.length === 0;
      await connection.run([...(isEmpty ? [dropTable] : []), dialect.unlockTable]);
      return isEmpty;
    } catch (error) {
      // It may still hold the table's lock.
      connection.destroy();
      if (isFailure(error, 'missing')) return true;
      throw error;
    }
  }

  /** The keys whose slots hold amounts that have not been folded. */
  unfolded(): string {
    const { site } = this;
    const key = site.names(site.definition.key);
    const isOff = this.counters.map(({ name }) => `SUM(${site.dialect.name(name)}) <> 0`);
    return `SELECT ${key} FROM ${this.table} GROUP BY ${key} HAVING ${isOff.join(' OR ')}`;
  }

  /** Inserts only what is missing: an INSERT that met a slot would wait for the transaction that holds it. */
  async addSlots(connection: Connection, key: readonly string[], count: number): Promise<void> {
    const { site, table } = this;
    const [rows = []] = await connection.run([`SELECT slot FROM ${table} WHERE ${site.where(key)}`]);
    const present = new Set(rows.map(([slot]) => Number(slot)));
    const missing = [WATERMARK, ...Array(count).keys()].filter((slot) => !present.has(slot));
    if (missing.length === 0) return;
    const columns = site.definition.key;
    const values = columns.map((column, at) => site.literal(column, key[at] ?? '')).join(', ');
    await connection.run([
      `INSERT INTO ${table} (${site.names(columns)}, slot)
        VALUES ${missing.map((slot) => `(${values}, ${slot})`).join(', ')} ${site.dialect.orSkip('slot')}`,
    ]);
  }

  private drop(): string[] {
    return [`DROP VIEW IF EXISTS ${this.site.beside(this.viewName.name)}`, `DROP TABLE ${this.table}`];
  }

  private createView(): string {
    const { site } = this;
    const key = site.definition.key.map(({ name }) => site.dialect.name(name));
    const slots = `${this.table} s WHERE ${key.map((name) => `s.${name} = m.${name}`).join(' AND ')}`;
    const totals = this.counters
      .map(({ name }) => site.dialect.name(name))
      .map((name) => `m.${name} + COALESCE((SELECT SUM(s.${name}) FROM ${slots}), 0) AS ${name}`);
    return `CREATE OR REPLACE VIEW ${site.beside(this.viewName.name)}
      AS SELECT ${[...key.map((name) => `m.${name}`), ...totals].join(', ')} FROM ${site.main} m`;
  }
}
