import type { ReactElement } from 'react';
import type { ResponseOf } from '../data/contract';
import { useApi } from '../data/use-api';
import { Dialog } from '../ui/dialog';
import { useOverlays } from '../ui/overlays';
import { Loaded } from '../ui/states';

export type Definitions = ResponseOf<'GET /api/queues'>;

interface Props {
  readonly title: string;
  readonly children: (definitions: Definitions) => ReactElement;
}

/** Opens a dialog on the definitions as they are now, since what the page has may be old or of one warehouse only. */
export function WithQueues({ title, children }: Props): ReactElement {
  const { close } = useOverlays();
  const definitions = useApi('GET /api/queues', { query: {} });
  if (definitions.data) return children(definitions.data);
  return (
    <Dialog title={title} onClose={close}>
      <div className="dialog-body">
        <Loaded from={definitions}>{children}</Loaded>
      </div>
    </Dialog>
  );
}
