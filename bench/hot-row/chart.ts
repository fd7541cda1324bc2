import { median, whole } from '../figures.js';
import type { Cell } from './summary.js';

const PANEL = { width: 440, height: 330, left: 58, right: 96, top: 58, bottom: 46 };
const LINES: Readonly<Record<string, { label: string; colour: string }>> = {
  merge: { label: 'Sluice', colour: '#0b6bcb' },
  PgBouncer: { label: 'PgBouncer', colour: '#b45309' },
  direct: { label: 'direct', colour: '#57606a' },
};
const LABEL_GAP = 15;

/** Exact merging beside its peers, with a panel for each server, as SVG. */
export function chartOf(servers: readonly (readonly Cell[])[]): string {
  const shown = servers.map((cells) => cells.filter(({ way }) => way in LINES));
  const step = 5000 * Math.ceil(Math.max(...shown.flat().map(({ rate }) => rate)) / 25_000);
  const [width, height] = [PANEL.width * servers.length, PANEL.height];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="12">`,
    '<title>Increments of one row a second, by the number of clients</title>',
    `<rect width="${width}" height="${height}" rx="8" fill="#fff"/>`,
    ...shown.flatMap((cells, at) => [`<g transform="translate(${at * PANEL.width})">`, ...panel(cells, step), '</g>']),
    '</svg>\n',
  ].join('\n');
}

function text(x: number, y: number, content: string, attributes = ''): string {
  return `<text x="${x}" y="${y}" ${attributes.includes('fill') ? '' : 'fill="#57606a" '}${attributes}>${content}</text>`;
}

function panel(cells: readonly Cell[], step: number): string[] {
  const { width, height, left, right, top, bottom } = PANEL;
  const counts = [...new Set(cells.map(({ clients }) => clients))];
  const xOf = (clients: number): number =>
    Math.round(left + ((width - left - right) * Math.log(clients)) / Math.log(Math.max(2, ...counts)));
  const yOf = (rate: number): number => Math.round(height - bottom - ((height - top - bottom) * rate) / (5 * step));
  const parts = [
    text(left, 26, `${cells[0]?.server}`, 'font-size="15" font-weight="bold" fill="#1f2328"'),
    text(left, 43, 'increments of one row a second'),
    text((left + width - right) / 2, height - 10, 'clients', 'text-anchor="middle"'),
    ...counts.map((clients) => text(xOf(clients), height - bottom + 17, `${clients}`, 'text-anchor="middle"')),
  ];
  for (let rate = 0; rate <= 5 * step; rate += step) {
    parts.push(`<path d="M${left} ${yOf(rate)}H${width - right}" stroke="#e4e7eb"/>`);
    parts.push(text(left - 8, yOf(rate) + 4, whole(rate), 'text-anchor="end"'));
  }
  let lowest = Infinity;
  for (const [way, { label, colour }] of Object.entries(LINES).toReversed()) {
    const line = cells.filter((cell) => cell.way === way);
    const last = line.at(-1);
    if (!last) continue;
    const points = line.map(({ clients, rate }) => [xOf(clients), yOf(rate)]);
    const ratio = way === 'merge' ? ` ${whole(median(last.ratios))}x` : '';
    lowest = Math.min(lowest - LABEL_GAP, yOf(last.rate) + 4);
    parts.push(
      `<polyline points="${points.join(' ')}" fill="none" stroke="${colour}" stroke-width="2.5"/>`,
      ...points.map(([x, y]) => `<circle cx="${x}" cy="${y}" r="3" fill="${colour}"/>`),
      text(width - right + 9, lowest, label + ratio, `font-weight="bold" fill="${colour}"`),
    );
  }
  return parts;
}
