import type { ReactElement, ReactNode, SyntheticEvent } from 'react';
import { Button } from './button';
import { Dialog } from './dialog';
import { ErrorNotice } from './notice';
import { useOverlays } from './overlays';

interface Props {
  readonly title: string;
  /** On the button that does it. */
  readonly verb: string;
  readonly isDangerous?: boolean;
  readonly disabled: boolean;
  readonly error: Error | null;
  /** Stays in sight above the buttons while the form scrolls. */
  readonly summary?: ReactNode;
  readonly onEdit?: () => void;
  readonly onSubmit: () => void;
  readonly children: ReactNode;
}

export function FormDialog({ title, verb, isDangerous, disabled, error, summary, ...form }: Props): ReactElement {
  const { close } = useOverlays();
  const submit = (event: SyntheticEvent): void => {
    event.preventDefault();
    form.onSubmit();
  };
  return (
    <Dialog title={title} onClose={close}>
      <form onSubmit={submit} onChange={form.onEdit}>
        <div className="dialog-body stack">{form.children}</div>
        <div className="dialog-foot stack tight">
          {summary}
          {error && <ErrorNotice error={error} />}
          <div className="row end">
            <Button onClick={close}>Go back</Button>
            <Button submits look={isDangerous ? 'danger' : 'primary'} disabled={disabled}>
              {verb}
            </Button>
          </div>
        </div>
      </form>
    </Dialog>
  );
}
