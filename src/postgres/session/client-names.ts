import { Fifo } from '../../pool/fifo.js';
import type { SqlText } from '../../statement/shape.js';
import type { Description } from '../server/description.js';
import { newStatement } from './step.js';

/** A statement that a client prepared. It lives here, and on whichever servers have needed it. */
export interface ClientStatement {
  readonly name: string;
  readonly text: SqlText;
  readonly parameterTypes: readonly number[];
  /** The server session knows it by the client's name. */
  hasOwnName: boolean;
  /** Known once a server has parsed a named statement. */
  description: Description | undefined;
  /** Its key in a connection's cache. Statements that are alike in every way have the same. */
  key: string | undefined;
  /** The settings that its literals were read under, if its key is shared. */
  sharedUnder: string | undefined;
  /** The `stateKey` of the session that parsed it, if it has a name. */
  parsedUnder: string | undefined;
}

export interface Portal {
  readonly statement: ClientStatement;
  readonly onGateway: boolean;
}

interface Change {
  readonly name: string;
  previous: ClientStatement | undefined;
}

/**
 * The names that one client has given. A Parse or Close counts as soon as it is read, since the messages behind it
 * rely on it, and is taken back if the server fails or skips it.
 */
export class ClientNames {
  private statements: Map<string, ClientStatement> | undefined;
  private unnamedStatement: ClientStatement | undefined;
  private portals: Map<string, Portal> | undefined;
  private unnamedPortal: Portal | undefined;
  private readonly unconfirmed = new Fifo<Change>();

  get statementCount(): number {
    return this.statements?.size ?? 0;
  }

  get areConfirmed(): boolean {
    return this.unconfirmed.length === 0;
  }

  statement(name: string): ClientStatement | undefined {
    return name === '' ? this.unnamedStatement : this.statements?.get(name);
  }

  /** Must be followed, in order, by `confirm` or by `rollBack`. */
  propose(name: string, statement: ClientStatement | undefined): void {
    this.unconfirmed.push({ name, previous: this.statement(name) });
    this.set(name, statement);
  }

  confirm(): void {
    this.unconfirmed.shift();
  }

  /** The server drops the unnamed statement before it parses the next, even if that then fails. */
  onParseFailed(): void {
    const change = this.unconfirmed.first;
    if (change?.name === '') change.previous = undefined;
  }

  rollBack(): void {
    for (let change = this.unconfirmed.pop(); change; change = this.unconfirmed.pop()) {
      this.set(change.name, change.previous);
    }
  }

  set(name: string, statement: ClientStatement | undefined): void {
    if (name === '') {
      this.unnamedStatement = statement;
    } else if (statement) {
      this.statements ??= new Map();
      this.statements.set(name, statement);
    } else {
      this.statements?.delete(name);
    }
  }

  portal(name: string): Portal | undefined {
    return name === '' ? this.unnamedPortal : this.portals?.get(name);
  }

  setPortal(name: string, portal: Portal | undefined): void {
    if (name === '') {
      this.unnamedPortal = portal;
    } else if (portal) {
      this.portals ??= new Map();
      this.portals.set(name, portal);
    } else {
      this.portals?.delete(name);
    }
  }

  dropUnnamed(): void {
    this.unnamedStatement = this.unnamedPortal = undefined;
  }

  dropPortals(): void {
    this.unnamedPortal = this.portals = undefined;
  }

  namedInSql(name: string): ClientStatement | undefined {
    return this.statements?.get(asProtocolName(name));
  }

  /** Returns the name as the protocol spells it. */
  onSqlPrepare(sqlName: string, text: SqlText): string {
    const name = asProtocolName(sqlName);
    this.set(name, { ...newStatement(name, text, []), hasOwnName: true });
    return name;
  }

  /** Without a name: all of them. */
  onDeallocate(name: string | undefined): void {
    if (name === undefined) this.statements = undefined;
    else this.statements?.delete(asProtocolName(name));
  }
}

function asProtocolName(sqlName: string): string {
  return Buffer.from(sqlName).toString('latin1');
}
