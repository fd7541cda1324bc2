import type { UseQueryResult } from '@tanstack/react-query';
import { LoaderCircle, type LucideIcon } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';
import { hasStatus } from '../data/request';
import { Button } from './button';
import { ErrorNotice } from './notice';

export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
}): ReactElement {
  return (
    <div className="empty">
      <Icon aria-hidden />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Loading(): ReactElement {
  return (
    <div className="empty" role="status">
      <LoaderCircle className="spin" aria-hidden />
      Loading…
    </div>
  );
}

interface LoadedProps<Data> {
  readonly from: UseQueryResult<Data>;
  readonly children: (data: Data) => ReactNode;
}

/** Keeps the last answer on the page when a later one fails. */
export function Loaded<Data>({ from, children }: LoadedProps<Data>): ReactElement {
  const { data, error } = from;
  // A gateway that does not answer is reported once, by the shell.
  const showsError = error && (data === undefined || !hasStatus(error, 0));
  const retry = (
    <Button compact onClick={(): void => void from.refetch()}>
      Try again
    </Button>
  );
  return (
    <>
      {showsError && (
        <div className="load-failure">
          <ErrorNotice error={error} action={retry} />
        </div>
      )}
      {data === undefined ? !error && <Loading /> : children(data)}
    </>
  );
}
