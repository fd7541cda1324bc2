#!/usr/bin/env node
// Each running DuckDB query occupies one of libuv's threads, and with the default of four, file I/O and DNS would
// wait behind them. The size is read when the pool starts, which loading an ES module does: hence CommonJS here.
process.env.UV_THREADPOOL_SIZE ??= '128';

import('../dist/cli/main.js');
