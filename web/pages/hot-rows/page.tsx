import './hot-rows.css';
import type { ReactElement } from 'react';
import { AdminsOnly } from '../../ui/admins-only';
import { AdviceList } from './advice';
import { Locks } from './locks';
import { Rows } from './rows';

export function HotRowsPage(): ReactElement {
  return (
    <AdminsOnly shows="keys and statements">
      <Locks />
      <Rows />
      <AdviceList />
    </AdminsOnly>
  );
}
