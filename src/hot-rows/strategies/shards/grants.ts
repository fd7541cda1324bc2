import type { Connection } from '../../../own-connections/connection.js';
import type { TextRow } from '../../../statement/plan.js';
import type { ObjectName } from '../server/dialect.js';
import type { Site } from '../site.js';
import type { SideTable } from './side-table.js';

type Named = { readonly name: string };

/**
 * Gives each account the rights on the columns of the side table and the view that it has on the same columns of the
 * counter's table, and takes other rights on columns away. PostgreSQL's default privileges can give more, such as a
 * DELETE through the view, so there a right on the whole of either stays only if the table has its like.
 */
export async function copyGrants(connection: Connection, site: Site, side: SideTable): Promise<void> {
  const { dialect, definition } = site;
  const { key, sharded } = definition;
  const { name: sideName, viewName } = side;
  const [ofMain = [], ofSide = [], ofView = [], onSide = [], onView = []] = await connection.run([
    ...[definition, sideName, viewName].map(dialect.grantsOn),
    ...[sideName, viewName].map(dialect.defaultGrantsOn),
  ]);

  const changes = (
    table: ObjectName,
    present: readonly TextRow[],
    whole: readonly TextRow[],
    read: Named[],
    updated: readonly Named[],
  ): string[] => {
    const wanted = ofMain.flatMap(([grantee = null, privilege = null, column]) => {
      const covered = (privilege === 'UPDATE' ? updated : read).filter(({ name }) => (column ?? name) === name);
      const slot = table === sideName && privilege === 'SELECT' && covered.length > 0 ? [{ name: 'slot' }] : [];
      return [...covered, ...slot].map(({ name }) => [grantee, privilege, name]);
    });
    const allowed = ofMain.filter(
      ([, privilege, column]) => column === null && (privilege === 'SELECT' || updated.length > 0),
    );
    const stray = without(
      whole,
      allowed.map((grant) => grant.slice(0, 2)),
    );
    // Revoking a right on the whole table revokes it on each column too.
    const held = present.filter(
      ([grantee, privilege, column]) =>
        column !== null && !stray.some(([who, what]) => who === grantee && what === privilege),
    );
    const what = ([, privilege, column]: TextRow): string =>
      `${privilege} (${dialect.name(column ?? '')}) ON ${site.beside(table.name)}`;
    return [
      ...stray.map(
        ([grantee, privilege]) => `REVOKE ${privilege} ON ${site.beside(table.name)} FROM ${grantee} CASCADE`,
      ),
      ...without(held, wanted).map((grant) => `REVOKE ${what(grant)} FROM ${grant[0]}`),
      ...without(wanted, held).map((grant) => `GRANT ${what(grant)} TO ${grant[0]}`),
    ];
  };
  const statements = [
    ...changes(sideName, ofSide, onSide, [...key, ...sharded], sharded),
    ...changes(viewName, ofView, onView, [...key, ...side.counters], []),
  ];
  if (statements.length > 0) await connection.run(statements);
}

function without(grants: readonly TextRow[], others: readonly TextRow[]): TextRow[] {
  const left = new Map(grants.map((grant) => [JSON.stringify(grant), grant]));
  for (const other of others) left.delete(JSON.stringify(other));
  return [...left.values()];
}
