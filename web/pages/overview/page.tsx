import './overview.css';
import type { ReactElement } from 'react';
import { useOverview } from '../../data/use-api';
import { Boundary } from '../../ui/boundary';
import { Loaded } from '../../ui/states';
import { QueuesNow, Warehouses } from './capacity';
import { Charts } from './charts';
import { Verdict } from './verdict';
import { Workloads } from './workloads';

export function OverviewPage(): ReactElement {
  return (
    <Loaded from={useOverview()}>
      {(overview): ReactElement => (
        <>
          <Verdict overview={overview} />
          <Boundary part="The charts">
            <Charts overview={overview} />
          </Boundary>
          <Workloads workloads={overview.workloads} />
          <div className="capacity">
            <QueuesNow queues={overview.queues} />
            <Warehouses warehouses={overview.warehouses} />
          </div>
        </>
      )}
    </Loaded>
  );
}
