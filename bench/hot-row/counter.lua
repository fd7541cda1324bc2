-- The hot-row load for sysbench: one increment of a random row of the first --rows.
sysbench.cmdline.options = { rows = { "rows to spread the increments over", 1 } }

function thread_init()
  connection = sysbench.sql.driver():connect()
end

function event()
  connection:query("UPDATE t_counter SET cnt = cnt + 1, updated_at = NOW(3) WHERE id = " .. sysbench.rand.uniform(1, sysbench.opt.rows))
end
