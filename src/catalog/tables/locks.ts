import type { Table } from './table.js';

export const LOCK_TABLES: readonly Table[] = [];
