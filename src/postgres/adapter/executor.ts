import type { Column, EngineSession, Notice, Prepared, Statement } from '../../engines/engine.js';
import { SqlError } from '../../errors.js';
import { noticeResponse } from '../protocol/backend.js';
import type { Canceller } from './canceller.js';
import type { Channel } from './channel.js';
import { ParsedStatement, type Portal } from './portal.js';
import { Registry } from './registry.js';
import { UTC, type Zone, zoneNamed } from './time-zone.js';
import { Transaction } from './transaction.js';
import { oidOf, typeOfOid, UNKNOWN_OID } from './types.js';

/** Prepares and runs statements, the same way for the simple and the extended protocol. */
export class Executor {
  readonly registry: Registry = new Registry();
  readonly transaction: Transaction;
  private zone: { readonly name: string; readonly offsets: Zone } = { name: 'UTC', offsets: UTC };

  constructor(
    private readonly session: EngineSession,
    private readonly channel: Channel,
    private readonly canceller: Canceller,
  ) {
    this.transaction = new Transaction(session, this.notice, () => this.registry.closePortals());
  }

  async prepare(
    statement: Statement | undefined,
    oids: readonly number[],
    runsNext: boolean,
  ): Promise<ParsedStatement> {
    if (statement === undefined) return new ParsedStatement(oids);
    this.transaction.admit(statement.control);
    if (statement.control !== undefined) return new ParsedStatement(oids, undefined, statement.control);
    const controller = new AbortController();
    const prepared = await this.canceller.guard(controller, this.session.statementTimeoutMs, () =>
      this.session.prepare(statement.text, oids.map(typeOfOid), controller.signal, runsNext),
    );
    if (controller.signal.aborted) {
      prepared.close();
      throw controller.signal.reason;
    }
    const described = Array.from({ length: Math.max(oids.length, prepared.parameters.length) }, (_, index) => {
      const oid = oids[index];
      return oid && oid !== UNKNOWN_OID ? oid : oidOf(prepared.parameters[index] ?? { kind: 'text' });
    });
    return new ParsedStatement(described, prepared);
  }

  async columnsOf(prepared: Prepared | undefined): Promise<readonly Column[] | undefined> {
    if (prepared?.columns || prepared?.describe) this.transaction.admit();
    if (!prepared?.describe) return prepared?.columns;
    const controller = new AbortController();
    return this.canceller.guard(controller, this.session.statementTimeoutMs, async () =>
      prepared.describe?.(controller.signal),
    );
  }

  /**
   * Returns the command tag, or undefined if the portal stopped at the limit.
   * `alone`: no other statement shares its implicit transaction, so the engine can commit it by itself.
   */
  async run(portal: Portal, limit: number, alone: boolean, askedAt: number | undefined): Promise<string | undefined> {
    const { prepared, control } = portal.statement;
    this.transaction.admit(control);
    if (control !== undefined) return this.transaction.control(control);
    if (prepared === undefined) throw new SqlError('XX000', 'the empty statement cannot be run');
    const dropped = prepared.deallocates?.name;
    if (dropped !== undefined && this.registry.closeStatement(asBytes(dropped))) return prepared.command;
    if (!alone) await this.transaction.beginImplicit();
    const context = { channel: this.channel, zone: this.currentZone(), notice: this.notice, askedAt };
    const tag = await this.canceller.guard(portal.abort, this.session.statementTimeoutMs, () =>
      portal.run(prepared, limit, context),
    );
    if (prepared.deallocates !== undefined && dropped === undefined) this.registry.closeNamedStatements();
    return tag;
  }

  async fail(): Promise<void> {
    this.registry.stopPortals();
    await this.transaction.fail();
  }

  async close(): Promise<void> {
    this.registry.closePortals();
    this.registry.closeNamedStatements();
    this.registry.closeStatement('');
    await this.session.close();
  }

  private readonly notice = ({ severity, sqlState, message }: Notice): void => {
    this.channel.out.bytes(noticeResponse(severity, sqlState, message));
  };

  private currentZone(): Zone {
    const name = this.session.settings().get('TimeZone') ?? 'UTC';
    if (name !== this.zone.name) this.zone = { name, offsets: zoneNamed(name) };
    return this.zone.offsets;
  }
}

/** One character per byte, as the protocol's codecs hold names. */
export function asBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}
