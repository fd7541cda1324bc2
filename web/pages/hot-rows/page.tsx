import './hot-rows.css';
import { Lock } from 'lucide-react';
import type { ReactElement } from 'react';
import { useSession } from '../../data/session';
import { Empty } from '../../ui/states';
import { AdviceList } from './advice';
import { Locks } from './locks';
import { Rows } from './rows';

export function HotRowsPage(): ReactElement {
  if (!useSession().is_admin) {
    return (
      <div className="card">
        <Empty icon={Lock} title="This page is for admins">
          It shows the keys and statements of every user. The property openlookeng.admins names the admins.
        </Empty>
      </div>
    );
  }
  return (
    <>
      <Locks />
      <Rows />
      <AdviceList />
    </>
  );
}
