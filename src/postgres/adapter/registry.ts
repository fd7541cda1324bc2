import { GatewayError, SqlError } from '../../errors.js';
import type { ParsedStatement, Portal } from './portal.js';

const MAX_PORTALS = 1000;

/** A client's statements and portals by name. The unnamed ones are under ''. */
export class Registry {
  private readonly statements = new Map<string, ParsedStatement>();
  private readonly portals = new Map<string, Portal>();

  statement(name: string): ParsedStatement {
    const statement = this.statements.get(name);
    if (statement !== undefined) return statement;
    const subject = name === '' ? 'unnamed prepared statement' : `prepared statement "${name}"`;
    throw new SqlError('26000', `${subject} does not exist`);
  }

  portal(name: string): Portal {
    const portal = this.portals.get(name);
    if (portal === undefined) throw new SqlError('34000', `portal "${name}" does not exist`);
    return portal;
  }

  addStatement(name: string, statement: ParsedStatement): void {
    if (this.statements.has(name)) {
      statement.release();
      throw new SqlError('42P05', `prepared statement "${name}" already exists`);
    }
    this.statements.set(name, statement);
  }

  addPortal(name: string, create: () => Portal): void {
    if (name === '') this.closePortal(name);
    if (this.portals.has(name)) throw new SqlError('42P03', `cursor "${name}" already exists`);
    if (this.portals.size >= MAX_PORTALS) {
      throw new GatewayError('limit-exceeded', `a transaction may hold ${MAX_PORTALS} open portals`);
    }
    this.portals.set(name, create());
  }

  /** False: there was none of that name. */
  closeStatement(name: string): boolean {
    this.statements.get(name)?.release();
    return this.statements.delete(name);
  }

  closeNamedStatements(): void {
    for (const name of this.statements.keys()) if (name !== '') this.closeStatement(name);
  }

  closePortal(name: string): void {
    this.portals.get(name)?.close();
    this.portals.delete(name);
  }

  closePortals(): void {
    for (const name of this.portals.keys()) this.closePortal(name);
  }

  stopPortals(): void {
    for (const portal of this.portals.values()) portal.stop();
  }
}
