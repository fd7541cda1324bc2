import type { LucideIcon } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';

interface Props {
  readonly look?: 'primary' | 'danger' | 'quiet';
  readonly compact?: boolean;
  readonly icon?: LucideIcon;
  /** Its name for a screen reader, where the text alone does not say what it acts on. */
  readonly label?: string;
  readonly submits?: boolean;
  readonly disabled?: boolean;
  readonly onClick?: () => void;
  /** Makes it a link. */
  readonly href?: string;
  readonly download?: boolean;
  readonly children?: ReactNode;
}

export function Button({ look, compact, icon: Icon, label, disabled, href, children, ...rest }: Props): ReactElement {
  const className = ['button', look, compact && 'compact', !children && 'icon'].filter(Boolean).join(' ');
  const common = { className, 'aria-label': label, title: children ? undefined : label };
  const content = (
    <>
      {Icon && <Icon aria-hidden />}
      {children}
    </>
  );
  if (href) {
    return (
      <a {...common} href={href} download={rest.download}>
        {content}
      </a>
    );
  }
  // The `disabled` attribute would throw the keyboard's focus back to the top of the page.
  return (
    <button
      {...common}
      type={rest.submits ? 'submit' : 'button'}
      aria-disabled={disabled}
      onClick={(event): void => (disabled ? event.preventDefault() : rest.onClick?.())}
    >
      {content}
    </button>
  );
}
