import type { ReactElement } from 'react';
import { useSession } from '../../data/session';
import { FAST_MS, useApi } from '../../data/use-api';
import { useParam } from '../../lib/location';
import { Loaded } from '../../ui/states';
import { ClassifierTable } from './classifier-table';
import { QueueTable } from './queue-table';
import { TryStatement } from './try-statement';

export function QueuesPage(): ReactElement {
  const warehouse = useParam('warehouse');
  const session = useSession();
  const home = warehouse ?? session.warehouse;
  return (
    <Loaded from={useApi('GET /api/queues', { query: { warehouse } }, FAST_MS)}>
      {(definitions): ReactElement => (
        <>
          <QueueTable definitions={definitions} home={home} />
          <ClassifierTable queues={definitions.queues} home={home} />
          <TryStatement warehouse={home} />
        </>
      )}
    </Loaded>
  );
}
