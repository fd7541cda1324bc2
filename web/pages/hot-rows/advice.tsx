import { Lightbulb } from 'lucide-react';
import type { ReactElement } from 'react';
import { SLOW_MS, useApi } from '../../data/use-api';
import { plural, sentence } from '../../lib/format';
import { linkTo, useParam } from '../../lib/location';
import { tidy } from '../../lib/sql-tokens';
import { Badge } from '../../ui/badge';
import { Card } from '../../ui/card';
import { SqlLine } from '../../ui/sql';
import { Empty, Loaded } from '../../ui/states';

export function AdviceList(): ReactElement {
  const answer = useApi('GET /api/advice', { query: { warehouse: useParam('warehouse') } }, SLOW_MS);
  return (
    <Card title="Advice" note="From the statements that have come through the gateway">
      <Loaded from={answer}>
        {({ advice }): ReactElement =>
          advice.length === 0 ? (
            <Empty icon={Lightbulb} title="No advice">
              No statement so far has a shape that is known to make a row hot.
            </Empty>
          ) : (
            <ul>
              {advice.map(({ warehouse, database, user, rule, digest, query, reason, cure, calls }) => (
                <li key={JSON.stringify([warehouse, database, user, rule, digest])} className="entry stack tight">
                  <div className="row">
                    <Badge tone="warn">{rule}</Badge>
                    <span className="muted small">
                      {plural(calls, 'call')} by {user} in {database} on {warehouse}
                    </span>
                  </div>
                  <SqlLine sql={tidy(query)} href={linkTo('/activity', { digest })} />
                  <p className="muted">{sentence(reason)}</p>
                  <p>
                    <strong>Cure:</strong> {sentence(cure)}
                  </p>
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}
