import type { Placement } from './ticket.js';

/** As EXPLAIN shows it: `init_warehouse.insert_queue(insert_clf)`. */
export function describePlacement({ warehouse, queue, classifier }: Placement): string {
  return classifier === undefined ? `${warehouse}.${queue}` : `${warehouse}.${queue}(${classifier})`;
}
