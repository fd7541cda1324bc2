type Span = readonly [first: bigint, last: bigint];

/** What a server has applied: for each history, the spans of its numbers. */
export type Position = ReadonlyMap<string, readonly Span[]>;

export function covers(have: Position, wanted: Position): boolean {
  return [...wanted].every(([history, spans]) =>
    spans.every(([first, last]) => have.get(history)?.some(([from, to]) => from <= first && last <= to)),
  );
}

export function upTo(history: string, last: bigint): Position {
  return new Map([[history, [[0n, last]]]]);
}

/** Such as `0-1-42,1-2-7`. Two servers can give one number to different changes, so the writer is part of the history. */
export function readMariaDbPosition(text: string): Position {
  const gtids = [...text.matchAll(/(\d+-\d+)-(\d+)/g)];
  return new Map(gtids.flatMap(([, history, last]) => [...upTo(history as string, BigInt(last as string))]));
}

/** Such as `UUID:1-5:9:tag:1-2,UUID:1`. */
export function readMysqlPosition(text: string): Position {
  const position = new Map<string, Span[]>();
  for (const set of text.split(',')) {
    const [server, ...parts] = set.trim().split(':');
    let history = `${server}:`;
    for (const part of parts) {
      const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(part) ?? [];
      if (first === undefined) history = `${server}:${part}`;
      else position.set(history, [...(position.get(history) ?? []), [BigInt(first), BigInt(last as string)]]);
    }
  }
  return position;
}
