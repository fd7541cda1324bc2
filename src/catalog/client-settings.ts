import { LOCAL, SERVERLESS } from '../admission/queue-properties.js';
import { SESSION_PROPERTIES } from '../config/session-properties.js';
import type { Row } from '../engines/engine.js';
import { readEngineValue } from './engine-settings.js';
import { badValue, checkRoom, readChoice } from './procedures/values.js';
import { SessionValues } from './session-values.js';

const COMPUTING_RESOURCE = 'hg_computing_resource';
const MAX_SETTINGS = 200;
const MAX_VALUE_LENGTH = 1024;

/** The settings that the gateway keeps for one client. Hologres's tools send many `hg_*` on connect, so all are taken. */
export class ClientSettings {
  /** Read for every governed statement. */
  wantsServerless = false;
  readonly engine: SessionValues;
  /** Given by a warehouse that has session properties of its own: the rows of its SHOW SESSION. */
  listWarehouseSession: ((signal: AbortSignal) => Promise<readonly Row[]>) | undefined = undefined;
  private values: Map<string, string> | undefined;
  private readonly atLogin: ReadonlyMap<string, string> | undefined;
  private resourceInTransaction: string | undefined;

  constructor(atLogin: Iterable<readonly [string, string]> = []) {
    const engine: [string, unknown][] = [];
    for (const [name, value] of atLogin) {
      const property = SESSION_PROPERTIES.get(name);
      if (property) engine.push([property.name, readEngineValue(property, value)]);
      else this.set(name, value, { keep: true });
    }
    this.engine = new SessionValues(engine.length > 0 ? Object.fromEntries(engine) : undefined);
    this.atLogin = this.values && new Map(this.values);
  }

  /** Returns what the client must be told, if the setting will do nothing. Unless kept, it ends with the transaction. */
  set(name: string, written: string, { keep }: { keep: boolean }): string | undefined {
    const isResource = name === COMPUTING_RESOURCE;
    const value = isResource ? readChoice(name, written, [LOCAL, SERVERLESS]) : written;
    if (value.length > MAX_VALUE_LENGTH) throw badValue(name, value, `at most ${MAX_VALUE_LENGTH} characters`);
    if (keep) {
      this.values ??= new Map();
      if (!this.values.has(name)) checkRoom(this.values.size, MAX_SETTINGS, 'this session', 'hg_* settings');
      this.values.set(name, value);
    }
    if (!isResource) return `${name} has no effect in Sluice`;
    this.setResourceInTransaction(keep ? undefined : value);
    return undefined;
  }

  reset(name: string, { keep }: { keep: boolean }): void {
    this.set(name, this.atLogin?.get(name) ?? defaultOf(name), { keep });
    if (keep && !this.atLogin?.has(name)) this.values?.delete(name);
  }

  resetAll(): void {
    this.engine.resetAll();
    this.values = this.atLogin && new Map(this.atLogin);
    this.setResourceInTransaction(undefined);
  }

  endTransaction(): void {
    this.engine.endTransaction();
    if (this.resourceInTransaction !== undefined) this.setResourceInTransaction(undefined);
  }

  show(name: string): string {
    const local = name === COMPUTING_RESOURCE ? this.resourceInTransaction : undefined;
    return local ?? this.values?.get(name) ?? defaultOf(name);
  }

  private setResourceInTransaction(value: string | undefined): void {
    this.resourceInTransaction = value;
    this.wantsServerless = this.show(COMPUTING_RESOURCE) === SERVERLESS;
  }
}

function defaultOf(name: string): string {
  return name === COMPUTING_RESOURCE ? LOCAL : '';
}
