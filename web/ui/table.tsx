import type { CSSProperties, ReactElement, ReactNode } from 'react';

export interface Column<Row> {
  readonly title: string;
  /** The `main` column takes the spare width, and comes first on a narrow screen. */
  readonly kind?: 'main' | 'number' | 'actions';
  readonly cell: (row: Row) => ReactNode;
}

interface Props<Row> {
  /** `false` stands for a column that is left out. */
  readonly columns: readonly (Column<Row> | false)[];
  readonly rows: readonly Row[];
  readonly keyOf: (row: Row) => string;
  readonly empty?: ReactElement;
}

export function Table<Row>({ columns, rows, keyOf, empty }: Props<Row>): ReactElement {
  if (rows.length === 0 && empty) return empty;
  const shown = columns.filter((column) => column !== false);
  return (
    <div className="table-frame" style={{ '--columns': shown.length } as CSSProperties}>
      <table className="stacking">
        <thead>
          <tr>
            {shown.map(({ title, kind }) => (
              <th key={title} scope="col" data-kind={kind}>
                {kind === 'actions' ? <span className="visually-hidden">{title}</span> : title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {shown.map(({ title, kind, cell }) => (
                <td key={title} data-kind={kind} data-label={kind === 'main' || kind === 'actions' ? undefined : title}>
                  {kind === 'actions' ? <div className="row">{cell(row)}</div> : cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
