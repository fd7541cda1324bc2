import type { StatementRun } from './activity.js';

/** Work that a statement was spared. The keys are also those of the query log, so they only ever grow. */
export type Shortcut =
  | { readonly kind: 'plan_cache' }
  | { readonly kind: 'file_index'; readonly index: string; readonly files_read: number; readonly files_total: number }
  | { readonly kind: 'shared_result' }
  | { readonly kind: 'cte_reuse'; readonly names: readonly string[] };

export type ShortcutKind = Shortcut['kind'];
export type ShortcutCounts = Partial<Record<ShortcutKind, number>>;

export const SHORTCUT_KINDS = ['plan_cache', 'file_index', 'shared_result', 'cte_reuse'] as const;
const MAX_OF_A_RUN = 32;

export function noteShortcut(run: StatementRun, shortcut: Shortcut): void {
  run.shortcuts ??= [];
  if (run.shortcuts.length < MAX_OF_A_RUN) run.shortcuts.push(shortcut);
}

/** A statement counts once for each kind. */
export function countShortcuts(counts: ShortcutCounts, shortcuts: readonly Shortcut[]): ShortcutCounts {
  for (const kind of SHORTCUT_KINDS) {
    if (shortcuts.some((each) => each.kind === kind)) counts[kind] = (counts[kind] ?? 0) + 1;
  }
  return counts;
}

/** As EXPLAIN and the console show it. */
export function describeShortcut(shortcut: Shortcut): string {
  switch (shortcut.kind) {
    case 'plan_cache':
      return 'Plan Cache: ran as a statement that the server had prepared';
    case 'file_index':
      return `Index ${shortcut.index}: ${shortcut.files_read} of ${shortcut.files_total} files`;
    case 'shared_result':
      return 'Shared Result: answered by the execution of an equal statement';
    case 'cte_reuse':
      return `CTE Reuse: ${shortcut.names.join(', ')} computed once`;
  }
}
