# copool's alerts for Prometheus. They match those that copool::monitor raises in process, at its
# default thresholds. Name this file under rule_files, and scrape every 15 s or more often.
groups:
  - name: copool
    rules:
      - alert: CopoolNearlyFull
        expr: copool_connections_in_use / (copool_connections_limit > 0) > 0.9
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "Over 90% of the connections of {{ $labels.base }} are in use."
          advice: See who holds the connections. Raise size only if the holds are short.

      - alert: CopoolConnectErrors
        expr: rate(copool_connect_failures_total[1m]) / rate(copool_connects_total[1m]) > 0.05
        labels: {severity: critical}
        annotations:
          summary: "Over 5% of the connects to {{ $labels.base }} fail."
          advice: Check that the server is up, takes the password and is below max_connections.

      # The mean is over at least 20 requests, so that one slow connect raises nothing.
      # Requests that time out have no wait to count in it, hence the second part.
      - alert: CopoolSlowWaits
        expr: |
          sum without (label) (increase(copool_wait_seconds_sum[1m]))
            / clamp_min(sum without (label) (increase(copool_wait_seconds_count[1m])), 20) > 0.1
          or sum without (label) (increase(copool_timeouts_total[1m]))
            / clamp_min(sum without (label) (
                increase(copool_timeouts_total[1m]) + increase(copool_wait_seconds_count[1m])), 20)
            > 0.05
        labels: {severity: warning}
        annotations:
          summary: "The mean wait for {{ $labels.base }} is over 100 ms, or over 5% of requests time out."
          advice: If a label's hold time has grown, fix that. If only demand has, raise size or the budget.

      - alert: CopoolLeak
        expr: copool_long_holds > 0
        labels: {severity: warning}
        annotations:
          summary: "Leases of {{ $labels.base }} are held past hold_warning."
          advice: The pool card names them. Return them sooner, or use dedicated() for long jobs.

      - alert: CopoolMinSizeTooHigh
        expr: |
          (copool_connections_min - copool_connections_in_use >= 3)
            / (copool_connections_in_use + copool_connections_idle) > 0.5
          and (copool_connections_idle >= 3)
            / (copool_connections_in_use + copool_connections_idle) > 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "min_size keeps over half of the connections of {{ $labels.base }} idle."
          advice: Lower min_size.

      - alert: CopoolWaitsRising
        expr: |
          histogram_quantile(0.95, sum without (label) (rate(copool_wait_seconds_bucket[1m]))) > 0.05
          and sum without (label) (increase(copool_wait_seconds_count[1m])) >= 20
        for: 5m
        labels: {severity: early}
        annotations:
          summary: "The p95 wait for {{ $labels.base }} is over 50 ms."
          advice: Compare the labels' hold times before you raise size.

      - alert: CopoolIdleInTransaction
        expr: |
          copool_idle_in_transaction
            / (copool_connections_in_use + copool_connections_idle + copool_connections_overflow
               + copool_connections_dedicated) > 0.02
        for: 3m
        labels: {severity: early}
        annotations:
          summary: "Over 2% of the connections of {{ $labels.base }} are idle in a transaction."
          advice: The pool card names them. Commit before waiting for anything else.

      - alert: CopoolLittleHeadroom
        expr: |
          quantile_over_time(0.95, copool_connections_in_use[1h]) / (copool_connections_limit > 0)
            > 0.7
          and copool_connections_limit offset 1h
        labels: {severity: early}
        annotations:
          summary: "The p95 use of {{ $labels.base }} across an hour is over 70% of its size."
          advice: Shorten the longest holds, or plan a larger size.
