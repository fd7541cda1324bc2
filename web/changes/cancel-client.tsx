import { useMutation } from '@tanstack/react-query';
import type { ReactElement } from 'react';
import type { ClusterStatement } from '../data/contract';
import { refresh } from '../data/query-client';
import { request } from '../data/request';
import { Button } from '../ui/button';
import { FormDialog } from '../ui/form-dialog';
import { useOverlays } from '../ui/overlays';
import { SqlBlock } from '../ui/sql';

interface Props {
  readonly statement: ClusterStatement;
}

export function CancelClientButton({ statement }: Props): ReactElement {
  const { open } = useOverlays();
  return (
    <Button compact onClick={(): void => open(<CancelClientDialog statement={statement} />)}>
      Cancel…
    </Button>
  );
}

function CancelClientDialog({ statement: { pid, user, gateway, query } }: Props): ReactElement {
  const { close, toast } = useOverlays();
  const cancel = useMutation({
    mutationFn: (): Promise<unknown> => request('POST /api/clients/:pid/cancel', { params: { pid } }),
    onSuccess: (): void => {
      close();
      toast('good', `Cancelled the statement of client ${pid}.`);
    },
    onSettled: (): void => void refresh(),
  });
  return (
    <FormDialog
      isDangerous
      title={`Cancel what client ${pid} is running?`}
      verb="Cancel statement"
      disabled={cancel.isPending}
      error={cancel.error}
      onSubmit={(): void => cancel.mutate()}
    >
      <p>
        From <strong>{user}</strong> on {gateway}:
      </p>
      <SqlBlock sql={query} />
      <p className="muted">If that has ended, the client's next statement is cancelled, should one be running.</p>
    </FormDialog>
  );
}
