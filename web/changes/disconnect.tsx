import { useMutation } from '@tanstack/react-query';
import type { ReactElement } from 'react';
import { refresh } from '../data/query-client';
import { request } from '../data/request';
import { Button } from '../ui/button';
import { FormDialog } from '../ui/form-dialog';
import { useOverlays } from '../ui/overlays';
import { SqlBlock, SqlLine } from '../ui/sql';

interface Client {
  readonly pid: number;
  readonly user: string | null;
  readonly lastQuery: string | null;
}

/** For a client that is idle in a transaction, where there is no statement to cancel. */
export function DisconnectButton({ isMain, ...client }: Client & { isMain?: boolean }): ReactElement {
  const { open } = useOverlays();
  return (
    <Button
      compact={!isMain}
      look={isMain ? 'primary' : undefined}
      onClick={(): void => open(<DisconnectDialog {...client} />)}
    >
      Disconnect…
    </Button>
  );
}

function DisconnectDialog({ pid, user, lastQuery }: Client): ReactElement {
  const { close, toast } = useOverlays();
  const disconnect = useMutation({
    mutationFn: (): Promise<{ sql: string }> => request('POST /api/clients/:pid/terminate', { params: { pid } }),
    onSuccess: ({ sql }): void => {
      close();
      toast(
        'good',
        <>
          <strong>Disconnected.</strong>
          <SqlLine sql={sql} />
        </>,
      );
    },
    onSettled: (): void => void refresh(),
  });
  return (
    <FormDialog
      isDangerous
      title={`Disconnect client ${pid}${user ? ` of ${user}` : ''}?`}
      verb="Disconnect"
      disabled={disconnect.isPending}
      error={disconnect.error}
      onSubmit={(): void => disconnect.mutate()}
    >
      <p>
        Its transaction is rolled back, which frees its locks and its slot.
        {lastQuery && ' This was its last statement:'}
      </p>
      {lastQuery && <SqlBlock sql={lastQuery} />}
    </FormDialog>
  );
}
