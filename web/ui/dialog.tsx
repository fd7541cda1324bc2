import { X } from 'lucide-react';
import { type ReactElement, type ReactNode, type SyntheticEvent, useId, useLayoutEffect, useRef } from 'react';
import { Button } from './button';

interface Props {
  readonly title: string;
  /** At the side, and as high as the window. */
  readonly drawer?: boolean;
  readonly onClose: () => void;
  readonly children: ReactNode;
}

/** Open for as long as it is drawn. The browser keeps the focus inside it, and closes it on Escape. */
export function Dialog({ title, drawer, onClose, children }: Props): ReactElement {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    const opener = document.activeElement;
    dialog?.showModal();
    // A second Enter must not be enough to destroy something.
    dialog
      ?.querySelector<HTMLElement>('form :is(input:not([type=radio]), :checked, select, [type=submit]:not(.danger))')
      ?.focus();
    return (): void => {
      dialog?.close();
      // The row that opened it may have left a live table meanwhile.
      if (!opener?.isConnected) document.querySelector('main')?.focus({ preventScroll: true });
    };
  }, []);
  // The browser's own closing is reported a frame later, by when the same dialog may have been asked for again.
  const closeAtOnce = (event: SyntheticEvent): void => {
    event.preventDefault();
    onClose();
  };
  return (
    <dialog
      ref={ref}
      className={drawer ? 'drawer' : undefined}
      aria-labelledby={id}
      closedby={drawer ? 'any' : undefined}
      onCancel={closeAtOnce}
      onClose={(event): void => (event.currentTarget.open ? undefined : onClose())}
    >
      <div className="dialog-head">
        <h2 id={id}>{title}</h2>
        <Button look="quiet" icon={X} label="Close" onClick={onClose} />
      </div>
      {children}
    </dialog>
  );
}
