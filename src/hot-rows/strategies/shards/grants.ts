import type { TextRow } from '../../../statement/plan.js';
import type { Connection } from '../server/connection.js';
import type { ObjectName } from '../server/dialect.js';
import type { Site } from '../site.js';
import type { SideTable } from './side-table.js';

type Named = { readonly name: string };

/**
 * Gives each account the rights on the columns of the side table and the view that it has on the same columns of the
 * counter's table, and takes other rights on columns away. It leaves a right on a whole side table or view alone.
 */
export async function copyGrants(connection: Connection, site: Site, side: SideTable): Promise<void> {
  const { dialect, definition } = site;
  const { key, sharded } = definition;
  const { name: sideName, viewName } = side;
  const [ofMain = [], ofSide = [], ofView = []] = await connection.run(
    [definition, sideName, viewName].map(dialect.grantsOn),
  );

  const changes = (
    table: ObjectName,
    present: readonly TextRow[],
    read: Named[],
    updated: readonly Named[],
  ): string[] => {
    const wanted = ofMain.flatMap(([grantee = null, privilege = null, column]) => {
      const covered = (privilege === 'UPDATE' ? updated : read).filter(({ name }) => (column ?? name) === name);
      const slot = table === sideName && privilege === 'SELECT' && covered.length > 0 ? [{ name: 'slot' }] : [];
      return [...covered, ...slot].map(({ name }) => [grantee, privilege, name]);
    });
    const held = present.filter(([, , column]) => column !== null);
    const what = ([, privilege, column]: TextRow): string =>
      `${privilege} (${dialect.name(column ?? '')}) ON ${site.beside(table.name)}`;
    return [
      ...without(held, wanted).map((grant) => `REVOKE ${what(grant)} FROM ${grant[0]}`),
      ...without(wanted, held).map((grant) => `GRANT ${what(grant)} TO ${grant[0]}`),
    ];
  };
  const statements = [
    ...changes(sideName, ofSide, [...key, ...sharded], sharded),
    ...changes(viewName, ofView, [...key, ...side.counters], []),
  ];
  if (statements.length > 0) await connection.run(statements);
}

function without(grants: readonly TextRow[], others: readonly TextRow[]): TextRow[] {
  const left = new Map(grants.map((grant) => [JSON.stringify(grant), grant]));
  for (const other of others) left.delete(JSON.stringify(other));
  return [...left.values()];
}
