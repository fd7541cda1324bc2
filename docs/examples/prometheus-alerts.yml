# Alert rules for Sluice. List this file under rule_files in prometheus.yml, and name the scrape job "sluice".
groups:
  - name: sluice
    rules:
      - alert: SluiceDown
        expr: up{job="sluice"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The gateway {{ $labels.instance }} does not answer.

      - alert: SluiceWarehouseDown
        expr: sluice_warehouse_up == 0 and ignoring (state) sluice_warehouse_state{state="running"} == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The server of warehouse {{ $labels.warehouse }} does not answer.

      - alert: SluiceWarehousePaused
        expr: sluice_warehouse_held > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Warehouse {{ $labels.warehouse }} is paused and holds {{ $value }} statements.
          description: If its maintenance is over, CALL sluice.resume.

      - alert: SluiceQueueStalled
        expr: sluice_queue_longest_wait_seconds > 30
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: Statements wait {{ $value | humanizeDuration }} in queue {{ $labels.warehouse }}.{{ $labels.queue }}.
          description: The console shows what holds its slots.

      # A block list, whose max_concurrency is 0, is meant to refuse.
      - alert: SluiceQueueRefusing
        expr: >-
          sum without (reason) (rate(sluice_queue_refused_total[5m])) > 0.1
          unless sluice_queue_max_concurrency == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Queue {{ $labels.warehouse }}.{{ $labels.queue }} refuses {{ $value | humanize }} statements a second.

      - alert: SluiceBigQueriesKilled
        expr: increase(sluice_queue_big_queries_total{outcome="killed"}[15m]) > 10
        labels: { severity: warning }
        annotations:
          summary: Queue {{ $labels.warehouse }}.{{ $labels.queue }} keeps cancelling statements that run too long.

      - alert: SluicePoolExhausted
        expr: sluice_alerts{kind="pool-exhausted"} > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: Clients of warehouse {{ $labels.warehouse }} wait over 5 s for a server connection.

      - alert: SluicePrimaryInDoubt
        expr: sluice_alerts{kind=~"no-primary|several-primaries"} > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: None or several of the servers of warehouse {{ $labels.warehouse }} take writes.

      - alert: SluiceReplicaUnfit
        expr: sluice_alerts{kind="replica-unfit"} > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A replica of warehouse {{ $labels.warehouse }} is down or behind.

      - alert: SluiceClusterSplit
        expr: sluice_alerts{kind="cluster"} > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: The gateway {{ $labels.instance }} works without its cluster.

      - alert: SluiceLockWaits
        expr: sluice_alerts{kind="lock-waits"} > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: More transactions than lock-wait.alert-threshold wait for locks in warehouse {{ $labels.warehouse }}.
          description: The console and `sluice diagnose` show who is at the root.

      - alert: SluiceCounterWriteBack
        expr: sluice_alerts{kind=~"counter-write-back|redis"} > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A counter strategy in warehouse {{ $labels.warehouse }} is failing ({{ $labels.kind }}).

      - alert: SluiceNearMaxClients
        expr: sum without (warehouse, state) (sluice_clients) / sluice_max_clients > 0.9
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The gateway {{ $labels.instance }} has {{ $value | humanizePercentage }} of max-clients.

      - alert: SluiceGatewayBusy
        expr: rate(sluice_event_loop_busy_seconds_total[5m]) > 0.9
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The gateway {{ $labels.instance }} is itself the bottleneck.

      - alert: SluiceQueryLogDropping
        expr: increase(sluice_query_log_dropped_total[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: The gateway {{ $labels.instance }} drops query log entries. Check its disk.

      - alert: SluiceFailedLogins
        expr: increase(sluice_http_failed_logins_total[10m]) > 50
        labels: { severity: warning }
        annotations:
          summary: Somebody may be guessing passwords at the console of {{ $labels.instance }}.
