import { type ReactElement, type ReactNode, useId } from 'react';

interface Props {
  readonly title: string;
  readonly note?: ReactNode;
  readonly actions?: ReactNode;
  readonly children: ReactNode;
}

export function Card({ title, note, actions, children }: Props): ReactElement {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <div className="card-head">
        <h2 id={id}>{title}</h2>
        {note && <span className="muted small">{note}</span>}
        {actions && <div className="row push">{actions}</div>}
      </div>
      {children}
    </section>
  );
}
