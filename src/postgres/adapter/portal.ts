import type { Shortcut } from '../../catalog/shortcuts.js';
import type { Argument, Notice, Prepared, Result, Row, TransactionControl } from '../../engines/engine.js';
import { SqlError } from '../../errors.js';
import { Backend } from '../protocol/codes.js';
import { writeShortcut } from '../protocol/shortcut.js';
import type { Channel } from './channel.js';
import { beginCopyOut, copyIn } from './copy.js';
import { sendEncodedRows } from './encoded-rows.js';
import { checkFormats, commandTag, dataRowWriter, describeRows } from './replies.js';
import type { Zone } from './time-zone.js';

/** What a Parse made. With neither `prepared` nor `control` it is the empty statement. */
export class ParsedStatement {
  /** Its portals outlive its name, so the engine's statement is freed by whoever lets go last. */
  private holders = 1;

  constructor(
    readonly parameterOids: readonly number[],
    readonly prepared?: Prepared,
    readonly control?: TransactionControl,
  ) {}

  hold(): void {
    this.holders++;
  }

  release(): void {
    if (--this.holders === 0) this.prepared?.close();
  }
}

export interface PortalContext {
  readonly channel: Channel;
  readonly zone: Zone;
  readonly askedAt: number | undefined;
  notice(notice: Notice): void;
}

/** A statement with its values, and how far its result has been read. */
export class Portal {
  readonly abort: AbortController = new AbortController();
  /** What goes before the rows once the result has told its columns. A `description` may be NoData. */
  owes: 'columns' | 'description' | undefined;
  private result: Result | undefined;
  private batch: readonly Row[] = [];
  private at = 0;

  constructor(
    readonly name: string,
    readonly statement: ParsedStatement,
    private readonly values: readonly Argument[],
    readonly formats: readonly number[],
  ) {
    statement.hold();
  }

  /** Sends at most `limit` rows. Returns the command tag, or undefined if it stopped at the limit. */
  async run(
    prepared: Prepared,
    limit: number,
    { channel, zone, notice, askedAt }: PortalContext,
  ): Promise<string | undefined> {
    const { copy } = prepared;
    if (this.result !== undefined && (this.result.columns ?? prepared.columns) === undefined) {
      throw new SqlError('55000', `portal "${this.name}" cannot be run`);
    }
    const input = copy?.direction === 'in' ? copyIn(channel, copy) : undefined;
    const shortcut = (taken: Shortcut): void => {
      writeShortcut(channel.out, taken);
      channel.flush();
    };
    this.result ??= await prepared.execute(this.values, {
      signal: this.abort.signal,
      notice,
      shortcut,
      input,
      askedAt,
    });
    const { columns = prepared.columns, command = prepared.command } = this.result;
    if (columns) checkFormats(this.formats, columns);
    if (this.owes === 'description' || (this.owes && columns)) describeRows(channel.out, columns, this.formats);
    this.owes = undefined;
    if (columns && this.result.nextEncoded && !copy && !this.formats.includes(1)) {
      const sent = await sendEncodedRows(this.result, columns, limit, channel, zone);
      return sent < limit ? commandTag(command, sent) : undefined;
    }
    const copyOut = copy?.direction === 'out' ? beginCopyOut(channel.out, copy, zone) : undefined;
    const write = copyOut ?? (columns && dataRowWriter(columns, this.formats, zone));
    if (write === undefined) return commandTag(command, this.result.rowCount ?? 0);
    for (let sent = 0; sent < limit || copyOut; ) {
      if (this.at < this.batch.length) {
        write(channel.out, this.batch[this.at++] as Row);
        sent++;
        if (channel.congested) await channel.relieve();
        continue;
      }
      const batch = channel.stream.destroyed ? this.abort.signal.throwIfAborted() : await this.result.next();
      [this.batch, this.at] = [batch ?? [], 0];
      if (batch !== undefined) continue;
      if (copyOut) channel.out.begin(Backend.CopyDone).end();
      return commandTag(command, sent);
    }
    return undefined;
  }

  /** Frees the result, but not the name. */
  stop(): void {
    this.result?.close();
  }

  close(): void {
    this.stop();
    this.statement.release();
  }
}
