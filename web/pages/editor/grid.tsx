import { ChevronLeft, ChevronRight } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import type { Column, Statement } from '../../data/contract';
import { useApi } from '../../data/use-api';
import { count } from '../../lib/format';
import { Button } from '../../ui/button';
import { Loaded } from '../../ui/states';

const PAGE_SIZE = 100;
/** The CSV file has the rest. */
const CELL_LENGTH = 1000;

type Rows = readonly (readonly (string | null)[])[];

export function Grid({ statement: { id, columns, row_count: total } }: { statement: Statement }): ReactElement {
  // The gateway may end a page early to bound its size, so the way back is remembered.
  const [offsets, setOffsets] = useState([0]);
  const offset = offsets.at(-1) ?? 0;
  const page = useApi('GET /api/statements/:id/rows', { params: { id }, query: { offset, limit: PAGE_SIZE } });
  return (
    <Loaded from={page}>
      {({ rows, next_offset: next }): ReactElement => (
        <>
          <Cells key={offset} columns={columns} rows={rows} offset={offset} />
          {rows.length < total && (
            <div className="card-foot row end">
              <span className="muted small">
                Rows {count(offset + 1)} to {count(offset + rows.length)} of {count(total)}
              </span>
              <Button
                icon={ChevronLeft}
                label="Earlier rows"
                disabled={offset === 0}
                onClick={(): void => setOffsets(offsets.slice(0, -1))}
              />
              <Button
                icon={ChevronRight}
                label="Later rows"
                disabled={next === null || page.isPlaceholderData}
                onClick={(): void => setOffsets([...offsets, next ?? offset])}
              />
            </div>
          )}
        </>
      )}
    </Loaded>
  );
}

function Cells({ columns, rows, offset }: { columns: readonly Column[]; rows: Rows; offset: number }): ReactElement {
  // Neither rows nor columns need be unique, so their places are their only keys.
  const placed = columns.map((column, place) => ({ ...column, place, kind: column.is_number ? 'number' : undefined }));
  const numbered = rows.map((values, index) => ({ values, number: offset + index + 1 }));
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <section className="result-grid" aria-label="Rows" tabIndex={0}>
      <table>
        <thead>
          <tr>
            <th scope="col">
              <span className="visually-hidden">Row</span>
            </th>
            {placed.map(({ place, name, type, kind }) => (
              <th key={place} scope="col" data-kind={kind}>
                <strong>{name}</strong> {type}
              </th>
            ))}
            <td />
          </tr>
        </thead>
        <tbody>
          {numbered.map(({ values, number }) => (
            <tr key={number}>
              <th scope="row">{number}</th>
              {placed.map(({ place, kind }) => (
                <td key={place} data-kind={kind}>
                  <Cell value={values[place] ?? null} />
                </td>
              ))}
              <td />
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}

function Cell({ value }: { value: string | null }): ReactElement {
  if (value === null) return <em className="muted">NULL</em>;
  return <div>{value.length > CELL_LENGTH ? `${value.slice(0, CELL_LENGTH)}…` : value}</div>;
}
