import type { Table } from './table.js';

export const COUNTER_TABLES: readonly Table[] = [];
