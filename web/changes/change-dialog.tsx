import { keepPreviousData, useMutation, useQuery } from '@tanstack/react-query';
import type { ReactElement, ReactNode } from 'react';
import type { Changes } from '../data/contract';
import { refresh } from '../data/query-client';
import { ApiError, request } from '../data/request';
import { FormDialog } from '../ui/form-dialog';
import { useOverlays } from '../ui/overlays';
import { SqlBlock, SqlLine } from '../ui/sql';
import type { Change } from './change';

function send({ route, parts }: Change, preview: boolean): Promise<Changes> {
  return request(route, { ...parts, body: { ...parts.body, preview } } as Change['parts']);
}

const scriptOf = ({ calls }: Changes): string => calls.map(({ sql }) => `${sql.replace(/;$/, '')};`).join('\n');

interface Props {
  readonly title: string;
  readonly verb: string;
  readonly isDangerous?: boolean;
  /** Undefined while the form asks for nothing. */
  readonly change: Change | undefined;
  /** A call failed after others had taken effect. */
  readonly onPartlyDone?: () => void;
  readonly children: ReactNode;
}

/** Every change of a definition goes through here, which shows the CALL statements before it runs them. */
export function ChangeDialog({ change, onPartlyDone, ...form }: Props): ReactElement {
  const { close, toast } = useOverlays();
  const preview = useQuery({
    queryKey: ['preview', change],
    queryFn: (): Promise<Changes> | Changes => (change ? send(change, true) : { calls: [] }),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const apply = useMutation({
    mutationFn: (asked: Change): Promise<Changes> => send(asked, false),
    onSuccess: (done): void => {
      const notices = done.calls.flatMap((each) => each.notices);
      close();
      toast(
        notices.length > 0 ? 'warn' : 'good',
        <>
          <strong>Applied.</strong> {notices.join(' ')}
          <SqlLine sql={scriptOf(done)} />
        </>,
      );
    },
    onError: (error): void => {
      if (isPartlyDone(error)) onPartlyDone?.();
    },
    onSettled: (): void => void refresh(),
  });
  const script = preview.data && scriptOf(preview.data);
  const summary = (
    <section className="stack tight" aria-label="The SQL that will run">
      <span className="hint">{script ? 'This will run:' : 'The SQL for your change will show here.'}</span>
      {script && <SqlBlock sql={script} />}
      {isPartlyDone(apply.error) && <p className="hint">The calls before the one that failed are in force.</p>}
    </section>
  );
  return (
    <FormDialog
      {...form}
      summary={summary}
      disabled={!change || apply.isPending}
      error={apply.error ?? preview.error}
      onEdit={(): void => (apply.isError ? apply.reset() : undefined)}
      onSubmit={(): void => change && apply.mutate(change)}
    />
  );
}

function isPartlyDone(error: Error | null): boolean {
  return error instanceof ApiError && /^calls\.[1-9]\d*$/.test(error.detail.field ?? '');
}
