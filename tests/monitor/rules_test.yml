# In each test, base "a" is just over a threshold, and any other base is just short of it.
rule_files: [../../src/monitor/copool.rules.yml]
evaluation_interval: 15s

tests:
  - name: in use
    interval: 15s
    input_series:
      - {series: 'copool_connections_in_use{base="a"}', values: 10x4 2}
      - {series: 'copool_connections_limit{base="a"}', values: 10x5}
      - {series: 'copool_connections_in_use{base="b"}', values: 9x5}
      - {series: 'copool_connections_limit{base="b"}', values: 10x5}
      - {series: 'copool_connections_in_use{base="shrunk"}', values: 1x5}
      - {series: 'copool_connections_limit{base="shrunk"}', values: 0x5}
    promql_expr_test:
      - expr: &firing count by (alertname, base, severity) (ALERTS{alertstate="firing"})
        eval_time: 15s
        exp_samples: []
      - {expr: *firing, eval_time: 30s, exp_samples: [{labels: '{alertname="CopoolNearlyFull",base="a",severity="critical"}', value: 1}]}
      - {expr: *firing, eval_time: 75s, exp_samples: []}

  - name: connect errors
    interval: 15s
    input_series:
      - {series: 'copool_connects_total{base="a"}', values: 0+100x12}
      - {series: 'copool_connect_failures_total{base="a"}', values: 0+6x4 24x7}
      - {series: 'copool_connects_total{base="b"}', values: 0+100x12}
      - {series: 'copool_connect_failures_total{base="b"}', values: 0+4x12}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: [{labels: '{alertname="CopoolConnectErrors",base="a",severity="critical"}', value: 1}]}
      - {expr: *firing, eval_time: 3m, exp_samples: []}

  - name: mean wait
    interval: 15s
    input_series:
      - {series: 'copool_wait_seconds_count{base="a",label="x"}', values: 0+100x12}
      - {series: 'copool_wait_seconds_sum{base="a",label="x"}', values: 0+11x4 44x7}
      - {series: 'copool_wait_seconds_count{base="b",label="x"}', values: 0+100x12}
      - {series: 'copool_wait_seconds_sum{base="b",label="x"}', values: 0+9x12}
      - {series: 'copool_wait_seconds_count{base="one_slow_connect",label="x"}', values: 0 1x11}
      - {series: 'copool_wait_seconds_sum{base="one_slow_connect",label="x"}', values: 0 0.5x11}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: [{labels: '{alertname="CopoolSlowWaits",base="a",severity="warning"}', value: 1}]}
      - {expr: *firing, eval_time: 3m, exp_samples: []}

  - name: time-outs
    interval: 15s
    input_series:
      - {series: 'copool_timeouts_total{base="a",label="x"}', values: 0+6x4 24x7}
      - {series: 'copool_wait_seconds_count{base="a",label="x"}', values: 0+94x12}
      - {series: 'copool_timeouts_total{base="b",label="x"}', values: 0+4x12}
      - {series: 'copool_wait_seconds_count{base="b",label="x"}', values: 0+96x12}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: [{labels: '{alertname="CopoolSlowWaits",base="a",severity="warning"}', value: 1}]}
      - {expr: *firing, eval_time: 3m, exp_samples: []}

  - name: leak
    interval: 15s
    input_series:
      - {series: 'copool_long_holds{base="a"}', values: 0 1 0}
      - {series: 'copool_long_holds{base="b"}', values: 0 0 0}
    promql_expr_test:
      - {expr: *firing, eval_time: 15s, exp_samples: [{labels: '{alertname="CopoolLeak",base="a",severity="warning"}', value: 1}]}
      - {expr: *firing, eval_time: 30s, exp_samples: []}

  - name: min_size
    interval: 1m
    input_series:
      - {series: 'copool_connections_min{base="a"}', values: 10x31}
      - {series: 'copool_connections_in_use{base="a"}', values: 4x31}
      - {series: 'copool_connections_idle{base="a"}', values: 6x31}
      - {series: 'copool_connections_min{base="b"}', values: 7x31}
      - {series: 'copool_connections_in_use{base="b"}', values: 2x31}
      - {series: 'copool_connections_idle{base="b"}', values: 8x31}
      - {series: 'copool_connections_min{base="small"}', values: 2x31}
      - {series: 'copool_connections_in_use{base="small"}', values: 0x31}
      - {series: 'copool_connections_idle{base="small"}', values: 2x31}
    promql_expr_test:
      - {expr: *firing, eval_time: 29m, exp_samples: []}
      - {expr: *firing, eval_time: 30m, exp_samples: [{labels: '{alertname="CopoolMinSizeTooHigh",base="a",severity="warning"}', value: 1}]}

  - name: p95 wait
    interval: 15s
    input_series:
      - {series: 'copool_wait_seconds_bucket{base="a",label="x",le="0.05"}', values: 0+94x24}
      - {series: 'copool_wait_seconds_bucket{base="a",label="x",le="0.1"}', values: 0+100x24}
      - {series: 'copool_wait_seconds_bucket{base="a",label="x",le="+Inf"}', values: 0+100x24}
      - {series: 'copool_wait_seconds_count{base="a",label="x"}', values: 0+100x24}
      - {series: 'copool_wait_seconds_bucket{base="b",label="x",le="0.05"}', values: 0+96x24}
      - {series: 'copool_wait_seconds_bucket{base="b",label="x",le="0.1"}', values: 0+100x24}
      - {series: 'copool_wait_seconds_bucket{base="b",label="x",le="+Inf"}', values: 0+100x24}
      - {series: 'copool_wait_seconds_count{base="b",label="x"}', values: 0+100x24}
      - {series: 'copool_wait_seconds_bucket{base="quiet",label="x",le="0.05"}', values: 0+0x24}
      - {series: 'copool_wait_seconds_bucket{base="quiet",label="x",le="0.1"}', values: 0+1x24}
      - {series: 'copool_wait_seconds_bucket{base="quiet",label="x",le="+Inf"}', values: 0+1x24}
      - {series: 'copool_wait_seconds_count{base="quiet",label="x"}', values: 0+1x24}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - {expr: *firing, eval_time: 5m15s, exp_samples: [{labels: '{alertname="CopoolWaitsRising",base="a",severity="early"}', value: 1}]}

  - name: idle in transaction
    interval: 1m
    input_series:
      - {series: 'copool_idle_in_transaction{base="a"}', values: 1x4}
      - {series: 'copool_connections_in_use{base="a"}', values: 3x4}
      - {series: 'copool_connections_idle{base="a"}', values: 44x4}
      - {series: 'copool_connections_overflow{base="a"}', values: 1x4}
      - {series: 'copool_connections_dedicated{base="a"}', values: 1x4}
      - {series: 'copool_idle_in_transaction{base="b"}', values: 1x4}
      - {series: 'copool_connections_in_use{base="b"}', values: 3x4}
      - {series: 'copool_connections_idle{base="b"}', values: 45x4}
      - {series: 'copool_connections_overflow{base="b"}', values: 1x4}
      - {series: 'copool_connections_dedicated{base="b"}', values: 1x4}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m45s, exp_samples: []}
      - {expr: *firing, eval_time: 3m, exp_samples: [{labels: '{alertname="CopoolIdleInTransaction",base="a",severity="early"}', value: 1}]}

  - name: p95 use
    interval: 1m
    input_series:
      - {series: 'copool_connections_in_use{base="a"}', values: 1x20 8x4 1x80}
      - {series: 'copool_connections_limit{base="a"}', values: 10x106}
      - {series: 'copool_connections_in_use{base="b"}', values: 7x20 8 8 7x83}
      - {series: 'copool_connections_limit{base="b"}', values: 10x106}
    promql_expr_test:
      - {expr: *firing, eval_time: 59m, exp_samples: []}
      - {expr: *firing, eval_time: 1h, exp_samples: [{labels: '{alertname="CopoolLittleHeadroom",base="a",severity="early"}', value: 1}]}
      - {expr: *firing, eval_time: 90m, exp_samples: []}
