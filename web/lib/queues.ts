export const DEFAULT_QUEUE = 'default_queue';
export const NO_LIMIT = -1;

const COLOURS = 7;
const given = new Map<string, number>();

/** A queue's colour comes from its name, so it is the same on every page, unless another queue already has it. */
export function queueColour(warehouse: string, queue: string | null): string {
  if (queue === null) return 'var(--series-0)';
  const key = `${warehouse}.${queue}`;
  let colour = given.get(key);
  if (colour === undefined) {
    const taken = new Set(given.values());
    const hash = [...key].reduce((sofar, letter) => (sofar * 31 + letter.charCodeAt(0)) % 65_521, 0);
    colour = queue === DEFAULT_QUEUE ? 0 : 1 + (hash % (COLOURS - 1));
    while (taken.size < COLOURS && taken.has(colour)) colour = (colour + 1) % COLOURS;
    given.set(key, colour);
  }
  return `var(--series-${colour + 1})`;
}
