import { createContext, type ReactElement, useContext } from 'react';
import { queueColour } from '../lib/queues';

/** Whether the page mixes warehouses, so that a name needs its warehouse in front. */
export const QualifyContext = createContext(false);

export function queueLabel(warehouse: string, queue: string | null, qualify: boolean): string {
  if (queue === null) return qualify ? `${warehouse}, not queued` : 'not queued';
  return qualify ? `${warehouse}.${queue}` : queue;
}

export function Swatch({ colour }: { colour: string }): ReactElement {
  return <span className="swatch" style={{ background: colour }} />;
}

export function QueueName({ warehouse, queue }: { warehouse: string; queue: string | null }): ReactElement {
  const qualify = useContext(QualifyContext);
  return (
    <span className={queue === null ? 'queue-name muted' : 'queue-name'}>
      <Swatch colour={queueColour(warehouse, queue)} />
      <span>
        {qualify && (
          <span className="muted">
            {warehouse}
            {queue === null ? ', ' : '.'}
            <wbr />
          </span>
        )}
        {queue ?? 'not queued'}
      </span>
    </span>
  );
}
