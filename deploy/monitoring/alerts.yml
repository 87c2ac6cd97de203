# Every process of a pipeline shows the same aaa_* series, so they are joined with max.
# Only aaa_process_* series differ between processes, and are joined with sum.
groups:
  - name: aaa-eval-scores
    # A rate is recorded each minute, so 60 times the sum of its samples is a count.
    interval: 1m
    rules:
      - record: score:aaa_score_verdicts:rate5m
        expr: max by (pipeline, group, score, metric_version) (rate(aaa_score_verdicts_total[5m]))
      # A verdict that a later revision of its run replaced is taken out again.
      - record: score:aaa_score_weight:rate5m
        expr: |
          max by (pipeline, group, score, metric_version) (rate(aaa_score_weight_total[5m]))
          - max by (pipeline, group, score, metric_version) (rate(aaa_score_replaced_weight_total[5m]))
      - record: score:aaa_score_weighted_value:rate5m
        expr: |
          max by (pipeline, group, score, metric_version) (rate(aaa_score_weighted_value_total[5m]))
          - max by (pipeline, group, score, metric_version) (rate(aaa_score_replaced_value_total[5m]))
      # The same, turned around where lower is better, so that a fall is always for the worse.
      - record: score:aaa_score_merit:rate5m
        expr: |
          (
            (score:aaa_score_weight:rate5m - score:aaa_score_weighted_value:rate5m)
            and max by (pipeline, group, score, metric_version) (aaa_score_weight_total{better="lower"})
          ) or score:aaa_score_weighted_value:rate5m

      # A value from 0 to 1 has a standard deviation of 0.5 at most, so the second limit is three standard errors.
      - alert: AaaScoreFalling
        expr: |
          (
            sum_over_time(score:aaa_score_merit:rate5m[1d] offset 1h) / sum_over_time(score:aaa_score_weight:rate5m[1d] offset 1h)
            - sum_over_time(score:aaa_score_merit:rate5m[1h]) / sum_over_time(score:aaa_score_weight:rate5m[1h])
          ) > 0.05 > 1.5 * sqrt(
            1 / (60 * sum_over_time(score:aaa_score_verdicts:rate5m[1d] offset 1h))
            + 1 / (60 * sum_over_time(score:aaa_score_verdicts:rate5m[1h]))
          )
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The mean of {{ $labels.score }} in the last hour is worse than that of the day before. Look at its failing runs.

  - name: aaa-eval-pipeline
    rules:
      - alert: AaaNothingScored
        expr: |
          sum by (pipeline) (increase(aaa_process_received_total{signal="traces"}[30m])) > 0
          unless max by (pipeline) (increase(aaa_group_runs_total{result="scored"}[30m])) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Spans arrive, but no run is scored. /api/status says where the runs go.

      - alert: AaaNoTelemetry
        expr: |
          sum by (pipeline) (increase(aaa_process_received_total{signal="traces"}[1h])) == 0
          and sum by (pipeline) (increase(aaa_process_received_total{signal="traces"}[1h] offset 1d)) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: No span has come for an hour, although some did at this time yesterday. Check the senders.

      - alert: AaaVerdictsMissing
        expr: |
          sum by (pipeline, group) (max by (pipeline, group, result) (rate(aaa_group_runs_total{result=~"skipped|errored"}[15m])))
          / sum by (pipeline, group) (max by (pipeline, group, result) (rate(aaa_group_runs_total{result=~"scored|skipped|errored"}[15m])))
          > 0.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Most runs of {{ $labels.group }} end in a skip or a metric's error, so its means rest on few runs.

      - alert: AaaLagGrowing
        expr: |
          max by (pipeline, stage) (min_over_time(aaa_lag_records[5m])) > 100
          > max by (pipeline, stage) (min_over_time(aaa_lag_records[5m] offset 10m))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.stage }} keeps falling behind. Give it more workers or concurrency, or a smaller sample."

      - alert: AaaConfigurationsDiffer
        expr: max by (pipeline, stage) (aaa_configurations) > 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The workers of {{ $labels.stage }} differ in their configuration, so a run's verdicts depend on which gets it. The log names their addresses.

      - alert: AaaSpendCapReached
        expr: max by (pipeline, group) (increase(aaa_over_cap_total[30m])) > 0
        labels: { severity: warning }
        annotations:
          summary: The judges of {{ $labels.group }} are skipped for their spend cap. Raise it, or lower the sample.

      - alert: AaaJudgeFailing
        expr: max by (pipeline, group) (aaa_process_judge_failing) == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The judge of {{ $labels.group }} does not answer. The server's log says why.

      - alert: AaaSinkFailing
        expr: |
          max by (pipeline, sink) (increase(aaa_sink_failures_total[10m])) > 0
          unless max by (pipeline, sink) (increase(aaa_sink_items_total{result="exported"}[10m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.sink }} takes nothing. Scores wait for it on the log."

      - alert: AaaRecordsSetAside
        expr: max by (pipeline, stage) (increase(aaa_set_aside_total[1h])) > 0
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.stage }} has set records aside. The command aaa set-aside lists them."

      - alert: AaaRecordsLost
        expr: max by (pipeline, stage) (increase(aaa_lost_records_total[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Kafka deleted records before {{ $labels.stage }} read them. Raise the topic's retention."

      - alert: AaaTelemetryRefused
        expr: sum by (pipeline, result) (rate(aaa_process_failed_requests_total[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Senders' requests are being {{ $labels.result }}. Check their tokens, and the server's log.

      - alert: AaaDiskFilling
        expr: aaa_process_data_bytes / (aaa_process_data_bytes + aaa_process_disk_free_bytes) > 0.75
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The data folder of {{ $labels.instance }} is filling its disk. Set or lower retention.maxSize.

      - alert: AaaReloadNotApplied
        expr: aaa_process_reload_ok == 0 or aaa_process_restart_needed == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} does not run what its configuration says. The command aaa status tells why."

      - alert: AaaNotReady
        expr: aaa_process_ready == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A part of {{ $labels.instance }} has stopped. Its log says which.

      - alert: AaaDown
        expr: up{job="aaa-eval"} == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. It is down, or the token is wrong."
