import { keepPreviousData, type UseQueryResult, useQuery } from '@tanstack/react-query';
import type { Point, Range, ResponseOf, Series } from '../../data/contract';
import { request } from '../../data/request';
import { FAST_MS, usePolling } from '../../data/use-api';
import { useParam } from '../../lib/location';

export type History = ResponseOf<'GET /api/series'>;

const LONG_RANGE_POLL_MS = 30_000;

/** Each poll asks only for the steps that are new. */
export function useHistory(range: Range): UseQueryResult<History> {
  const warehouse = useParam('warehouse');
  return useQuery({
    queryKey: ['history', warehouse, range],
    queryFn: async ({ client, queryKey }): Promise<History> => {
      const known = client.getQueryData<History>(queryKey);
      // The last step is asked for again, in case it was still being filled.
      const after = known?.steps.at(-2);
      const news = await request('GET /api/series', { query: { warehouse, range, after } });
      return known && after !== undefined ? extended(known, after, news) : news;
    },
    placeholderData: keepPreviousData,
    ...usePolling(range === '5m' ? FAST_MS : LONG_RANGE_POLL_MS),
  });
}

export const seriesKey = ({ warehouse, queue }: Pick<Series, 'warehouse' | 'queue'>): string =>
  JSON.stringify([warehouse, queue]);

function extended(known: History, after: number, news: History): History {
  const start = (news.steps.at(-1) ?? after) - news.range_ms;
  const isKept = (at: number): boolean => at > start && at <= after;
  const kept = (points: readonly Point[]): Point[] => points.filter(({ at }) => isKept(at));
  const series = new Map(known.series.map((each) => [seriesKey(each), { ...each, points: kept(each.points) }]));
  for (const each of news.series) {
    series.set(seriesKey(each), { ...each, points: [...(series.get(seriesKey(each))?.points ?? []), ...each.points] });
  }
  return {
    ...news,
    steps: [...known.steps.filter(isKept), ...news.steps],
    series: [...series.values()].filter(({ points }) => points.length > 0),
    total: [...kept(known.total), ...news.total],
  };
}
