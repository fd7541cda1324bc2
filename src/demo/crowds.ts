import { randomInt } from 'node:crypto';
import type { Crowd } from './clients.js';
import { ORDER_COUNT, PRODUCT_COUNT, REGIONS } from './sample.js';

const anyRegion = (): string => `'${REGIONS[randomInt(REGIONS.length)]}'`;

const SHOP = { user: 'shop', application: 'storefront' } as const;
const DASHBOARD = { user: 'bi', application: 'sales-dashboard' } as const;
const REPORTS = { user: 'bi', application: 'report-builder' } as const;

/** What goes on all the time. */
export const EVERYDAY: readonly Crowd[] = [
  {
    ...SHOP,
    size: 2,
    pauseMs: 200,
    statement: (): string => `SELECT name, price FROM products WHERE id = ${randomInt(PRODUCT_COUNT) + 1}`,
  },
  {
    ...SHOP,
    size: 1,
    pauseMs: 400,
    statement: (): string => `SELECT id, total FROM orders WHERE id > ${randomInt(ORDER_COUNT)} ORDER BY id LIMIT 20`,
  },
  {
    ...DASHBOARD,
    size: 2,
    pauseMs: 600,
    statement: (): string => `SELECT count(*), sum(total) FROM orders_today WHERE region = ${anyRegion()}`,
  },
  {
    ...REPORTS,
    size: 1,
    pauseMs: 1500,
    statement: (): string =>
      'SELECT placed_on, sum(total) FROM orders_this_month GROUP BY placed_on ORDER BY placed_on',
  },
  {
    user: 'etl',
    application: 'sales-loader',
    size: 1,
    pauseMs: 3000,
    statement: (): string =>
      'INSERT OVERWRITE daily_sales SELECT placed_on, region, sum(total) FROM orders_this_month GROUP BY placed_on, region',
  },
];

export const SPIKE: Crowd = {
  ...DASHBOARD,
  size: 40,
  pauseMs: 900,
  rampMs: 6000,
  statement: (): string =>
    `SELECT product_id, sum(total) AS revenue FROM orders_this_month WHERE region = ${anyRegion()} GROUP BY product_id ORDER BY revenue DESC LIMIT 10`,
};

export const BIG_REPORT: Crowd = {
  ...REPORTS,
  size: 1,
  pauseMs: 0,
  statement: (): string =>
    'SELECT category, year(placed_on) AS year, sum(total) FROM order_history JOIN products ON products.id = product_id GROUP BY 1, 2',
};

export const RUNAWAY: Crowd = {
  user: 'analyst',
  application: 'notebook',
  size: 1,
  pauseMs: 0,
  statement: (): string => 'SELECT region, median(total) FROM order_history GROUP BY region',
};

export const HOT_COUNTER: Crowd = {
  ...SHOP,
  size: 24,
  pauseMs: 25,
  statement: (): string => 'UPDATE page_views SET views = views + 1 WHERE id = 2',
};
