import { fold } from '../engines/duckdb/lexer.js';
import type { FileIndexes, Index } from './file-indexes.js';
import { layoutOf } from './layout.js';
import type { ViewNames } from './view-names.js';

export const STATUS_COLUMNS = [
  'index_name',
  'kind',
  'view_name',
  'column_name',
  'status',
  'files',
  'indexed_files',
  'size_bytes',
  'cached',
  'detail',
] as const;

type Status = Partial<Record<(typeof STATUS_COLUMNS)[number], string | number | boolean>>;

/** A row of SHOW INDEX. It reads an index that is not cached, and so finds damage. */
export async function statusOf(
  index: Index,
  indexes: FileIndexes,
  names: ViewNames,
  signal: AbortSignal,
): Promise<(string | null)[]> {
  const { name, definition } = index;
  const status: Status = {
    index_name: name,
    kind: definition?.kind,
    view_name: definition && `${definition.schema}.${definition.view}`,
    column_name: definition?.column,
    cached: indexes.cache.peek(index) !== undefined,
    ...(await conditionOf(index, indexes, names, signal)),
  };
  return STATUS_COLUMNS.map((column) => status[column]?.toString() ?? null);
}

async function conditionOf(index: Index, indexes: FileIndexes, names: ViewNames, signal: AbortSignal): Promise<Status> {
  const { definition, busy } = index;
  if (busy !== undefined) {
    const detail = `${Math.floor((100 * busy.done) / Math.max(1, busy.total))}% done`;
    return { status: index.isStored ? 'updating' : 'building', files: busy.total, indexed_files: busy.done, detail };
  }
  const data = definition && (indexes.cache.peek(index) ?? (await indexes.read(index)));
  if (definition === undefined || data === undefined) return { status: 'damaged', detail: index.damage };
  const unused = (detail: string): Status => ({ status: 'unused', size_bytes: data.bytes, detail });
  const found = await names.find([definition.schema, definition.view].map(fold), signal);
  if (found === undefined) return unused('its view is gone');
  if (!indexes.cache.fits(data)) return unused('it is larger than hetu.heuristicindex.filter.cache.max-memory');
  try {
    const { view, listing } = await indexes.views.get(found.sql);
    const { summaries, changed } = await layoutOf(definition, data, view, await listing.current(), indexes.withRunner);
    const notes = [
      changed.length > 0 && `new or changed files: ${changed.length}, which queries read until UPDATE INDEX`,
      !indexes.isEnabled && 'hetu.heuristicindex.filter.enabled is false',
    ];
    return {
      status: !indexes.isEnabled ? 'unused' : changed.length > 0 ? 'stale' : 'ready',
      files: summaries.length,
      indexed_files: summaries.filter((summary) => summary !== undefined).length,
      size_bytes: data.bytes,
      detail: notes.filter(Boolean).join('; ') || undefined,
    };
  } catch (error) {
    return unused((error as Error).message);
  }
}
