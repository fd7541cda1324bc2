export const PRODUCT_COUNT = 500;
export const ORDER_COUNT = 50_000;
export const REGIONS = ['north', 'south', 'east', 'west', 'central'] as const;

/** A view of the orders that sleeps instead of computing, so the demo is light and alike on every machine. */
function slowView(name: string, ms: number, rows: string): string {
  return `CREATE VIEW ${name} AS SELECT * FROM orders WHERE ${rows} AND (SELECT sleep_ms(${ms})) IS NULL`;
}

export const SAMPLE_DATA: readonly string[] = [
  'CREATE TABLE products (id integer PRIMARY KEY, name text NOT NULL, category text NOT NULL, price numeric(8, 2))',
  `INSERT INTO products
   SELECT i, ['Oak', 'Steel', 'Glass', 'Linen', 'Copper'][1 + i % 5] || ' ' || kind || ' no. ' || i, kind,
          5 + hash(i) % 20000 / 100.0
   FROM (SELECT i, ['lamp', 'chair', 'shelf', 'table', 'mirror', 'bench', 'stool'][1 + i % 7] AS kind
         FROM generate_series(1, ${PRODUCT_COUNT}) AS series(i))`,
  `CREATE TABLE orders (id integer PRIMARY KEY, product_id integer NOT NULL, region text NOT NULL,
                        quantity integer NOT NULL, total numeric(10, 2) NOT NULL, placed_on date NOT NULL)`,
  `INSERT INTO orders
   SELECT i, products.id, ['${REGIONS.join("', '")}'][1 + (hash(i, 'region') % ${REGIONS.length})::integer],
          1 + i % 3, (1 + i % 3) * price, current_date - (hash(i, 'day') % 730)::integer
   FROM generate_series(1, ${ORDER_COUNT}) AS series(i) JOIN products ON products.id = 1 + hash(i) % ${PRODUCT_COUNT}`,
  'CREATE TABLE daily_sales (day date, region text, total numeric(14, 2))',
  'CREATE TABLE page_views (id integer PRIMARY KEY, page text NOT NULL, views bigint NOT NULL)',
  "INSERT INTO page_views VALUES (1, '/', 0), (2, '/sale', 0), (3, '/basket', 0)",
  slowView('orders_today', 60, 'placed_on = current_date'),
  slowView('orders_this_month', 400, 'placed_on > current_date - 30'),
  slowView('order_history', 8000, 'true'),
];

function queue(name: string, limits: string, condition: string, value: string): string[] {
  const classifier = `from_${value.replace('-', '_')}`;
  return [
    `CALL hg_create_query_queue('${name}', ${limits})`,
    `CALL hg_create_classifier('${name}', '${classifier}')`,
    `CALL hg_set_classifier_rule_condition_value('${name}', '${classifier}', '${condition}', '${value}')`,
  ];
}

export const QUEUES: readonly string[] = [
  ...queue('dashboards', '4, 24', 'application_name', 'sales-dashboard'),
  "CALL hg_set_query_queue_property('dashboards', 'queue_timeout_ms', '10000')",
  ...queue('reports', '2, 10', 'application_name', 'report-builder'),
  "CALL hg_set_query_queue_property('reports', 'big_query_execution_time_threshold_sec', '3')",
  "CALL hg_set_query_queue_property('reports', 'enable_rerun_as_big_query_when_exceeded_execution_time_threshold', 'true')",
  ...queue('ad_hoc', '2, 5', 'user_name', 'analyst'),
  "CALL hg_set_query_queue_property('ad_hoc', 'big_query_execution_time_threshold_sec', '5')",
  ...queue('loads', '1, 20', 'user_name', 'etl'),
];
