import { Lock } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';
import { useSession } from '../data/session';
import { Empty } from './states';

export function AdminsOnly({ shows, children }: { shows: string; children: ReactNode }): ReactNode {
  return useSession().is_admin ? children : <Refusal shows={shows} />;
}

function Refusal({ shows }: { shows: string }): ReactElement {
  return (
    <div className="card">
      <Empty icon={Lock} title="This page is for admins">
        It shows the {shows} of every user. The property openlookeng.admins names the admins.
      </Empty>
    </div>
  );
}
