# Run with: promtool test rules alerts_test.yml
# In each case the alert must fire for the job seqd-bad, and stay quiet for seqd-good, which comes close.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="seqd-bad",instance="a"}', values: 0x30}
      - {series: 'up{job="seqd-good",instance="a"}', values: 1x28 0 0}
      - {series: 'up{job="other",instance="a"}', values: 0x30}
    alert_rule_test:
      - alertname: SeqdDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad, instance: a}
            exp_annotations: {summary: "Prometheus cannot scrape a."}
  - interval: 1m
    input_series:
      - {series: 'up{job="seqd-bad",instance="a"}', values: 0x30}
      - {series: 'up{job="seqd-good",instance="a"}', values: 0x30}
      - {series: 'up{job="seqd-good",instance="b"}', values: 1x30}
    alert_rule_test:
      - alertname: SeqdAllDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, job: seqd-bad}
            exp_annotations: {summary: "Prometheus cannot scrape any node of seqd-bad."}
  - interval: 1m
    input_series:
      - {series: 'up{job="seqd-bad",instance="a"}', values: 1x10 stale}
      - {series: 'up{job="seqd-good",instance="a"}', values: 1x10 stale}
      - {series: 'up{job="seqd-good",instance="b"}', values: 1x30}
    alert_rule_test:
      - alertname: SeqdAllDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, job: seqd-bad}
            exp_annotations: {summary: "Prometheus cannot scrape any node of seqd-bad."}
  - interval: 1m
    input_series:
      - {series: 'up{job="other",instance="a"}', values: 1x30}
    alert_rule_test:
      - alertname: SeqdAllDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Prometheus cannot scrape any node of seqd."}
  - interval: 1m
    input_series:
      - {series: 'seqd_lease_margin_seconds{job="seqd-bad",instance="a"}', values: 0x30}
      - {series: 'seqd_lease_margin_seconds{job="seqd-good",instance="a"}', values: 2.5x29 0}
    alert_rule_test:
      - alertname: SeqdNotServing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, job: seqd-bad, instance: a}
            exp_annotations: {summary: "a has no lease, and issues no per-key ID."}
  - interval: 1m
    input_series:
      - {series: 'seqd_groups_unowned{job="seqd-bad",instance="a"}', values: 3x30}
      - {series: 'seqd_groups_unowned{job="seqd-good",instance="a"}', values: 16x30}
      - {series: 'seqd_handoffs_total{job="seqd-bad",instance="a"}', values: 500x30}
      - {series: 'seqd_handoffs_total{job="seqd-good",instance="a"}', values: 0+500x30}
    alert_rule_test:
      - alertname: SeqdGroupsUnowned
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, job: seqd-bad}
            exp_annotations: {summary: "3 groups of seqd-bad have no owner."}
  - interval: 1m
    input_series:
      - {series: 'seqd_call_keys_total{job="seqd-bad",instance="a"}', values: 0+1000x30}
      - {series: 'seqd_call_keys_total{job="seqd-good",instance="a"}', values: 0+1000x30}
      - {series: 'seqd_key_failures_total{job="seqd-bad",instance="a",code="UNAVAILABLE"}', values: 0+50x30}
      - {series: 'seqd_key_failures_total{job="seqd-good",instance="a",code="UNAVAILABLE"}', values: 0+5x30}
      - {series: 'seqd_key_failures_total{job="seqd-good",instance="a",code="ABORTED"}', values: 0+500x30}
    alert_rule_test:
      - alertname: SeqdKeysFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, job: seqd-bad}
            exp_annotations: {summary: "5% of the keys asked of seqd-bad fail."}
  - interval: 1m
    input_series:
      - {series: 'seqd_call_duration_seconds_bucket{job="seqd-bad",instance="a",op="next",le="0.1"}', values: 0+950x30}
      - {series: 'seqd_call_duration_seconds_bucket{job="seqd-good",instance="a",op="next",le="0.1"}', values: 0+995x30}
      - {series: 'seqd_call_duration_seconds_bucket{job="seqd-bad",instance="a",op="next",le="1"}', values: 0+1000x30}
      - {series: 'seqd_call_duration_seconds_bucket{job="seqd-good",instance="a",op="next",le="1"}', values: 0+1000x30}
      - {series: 'seqd_call_duration_seconds_bucket{job="seqd-bad",instance="a",op="next",le="+Inf"}', values: 0+1000x30}
      - {series: 'seqd_call_duration_seconds_bucket{job="seqd-good",instance="a",op="next",le="+Inf"}', values: 0+1000x30}
    alert_rule_test:
      - alertname: SeqdSlow
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad, instance: a}
            exp_annotations: {summary: "Over 1% of the calls at a take more than 100 ms."}
  - interval: 1m
    input_series:
      - {series: 'seqd_call_refusals_total{job="seqd-bad",instance="a",code="RESOURCE_EXHAUSTED"}', values: 0+10x30}
      - {series: 'seqd_call_refusals_total{job="seqd-good",instance="a",code="RESOURCE_EXHAUSTED"}', values: 0x25 900x4}
    alert_rule_test:
      - alertname: SeqdCallsRefused
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad, instance: a}
            exp_annotations: {summary: "a keeps refusing calls that are over a limit."}
  - interval: 1m
    input_series:
      - {series: 'seqd_recoveries_total{job="seqd-bad",instance="a"}', values: 0x25 1x4}
      - {series: 'seqd_recoveries_total{job="seqd-good",instance="a"}', values: 1x30}
      - {series: 'seqd_floor_timestamp_seconds{job="seqd-bad",instance="a"}', values: 0x30}
      - {series: 'seqd_floor_timestamp_seconds{job="seqd-good",instance="a"}', values: 60x30}
    alert_rule_test:
      - alertname: SeqdStoreLoss
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, job: seqd-bad}
            exp_annotations: {summary: "The store of seqd-bad lost writes, so every key jumps."}
  - interval: 1m
    input_series:
      - {series: 'seqd_recoveries_total{job="seqd-bad",instance="a"}', values: 0x30}
      - {series: 'seqd_recoveries_total{job="seqd-good",instance="a"}', values: 0x30}
      - {series: 'seqd_floor_timestamp_seconds{job="seqd-bad",instance="a"}', values: _x26 1500x4}
      - {series: 'seqd_floor_timestamp_seconds{job="seqd-good",instance="a"}', values: 0x30}
    alert_rule_test:
      - alertname: SeqdStoreLoss
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, job: seqd-bad}
            exp_annotations: {summary: "The store of seqd-bad lost writes, so every key jumps."}
  - interval: 1m
    input_series:
      - {series: 'seqd_store_away_seconds{job="seqd-bad",instance="a"}', values: 0x29 15}
      - {series: 'seqd_store_away_seconds{job="seqd-good",instance="a"}', values: 0x28 40 8}
      - {series: 'seqd_ride_left_seconds{job="seqd-bad",instance="a"}', values: 0x29 39}
      - {series: 'seqd_lease_margin_seconds{job="seqd-bad",instance="a"}', values: 2.5x30}
      - {series: 'seqd_lease_duration_seconds{job="seqd-bad",instance="a"}', values: 3x30}
    alert_rule_test:
      - alertname: SeqdStoreAway
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad, instance: a}
            exp_annotations: {summary: "a has been without its store for 15s."}
      - alertname: SeqdRideRunningOut
        eval_time: 30m
        exp_alerts: []
      - alertname: SeqdNotServing
        eval_time: 30m
        exp_alerts: []
      - alertname: SeqdLeaseMarginLow
        eval_time: 30m
        exp_alerts: []
  - interval: 1m
    input_series:
      - {series: 'seqd_store_away_seconds{job="seqd-bad",instance="a"}', values: 0x29 30}
      - {series: 'seqd_ride_left_seconds{job="seqd-bad",instance="a"}', values: 0x29 24}
      - {series: 'seqd_store_away_seconds{job="seqd-bad",instance="b"}', values: 0x29 70}
      - {series: 'seqd_ride_left_seconds{job="seqd-bad",instance="b"}', values: 0x30}
      - {series: 'seqd_store_away_seconds{job="seqd-good",instance="a"}', values: 0x29 26}
      - {series: 'seqd_ride_left_seconds{job="seqd-good",instance="a"}', values: 0x29 28}
      - {series: 'seqd_store_away_seconds{job="seqd-good",instance="b"}', values: 0x29 3}
      - {series: 'seqd_ride_left_seconds{job="seqd-good",instance="b"}', values: 0x29 1.5}
      - {series: 'seqd_store_away_seconds{job="seqd-good",instance="c"}', values: 0x30}
      - {series: 'seqd_ride_left_seconds{job="seqd-good",instance="c"}', values: 0x30}
    alert_rule_test:
      - alertname: SeqdRideRunningOut
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, job: seqd-bad, instance: a}
            exp_annotations: {summary: "a can serve for 24s more without its store."}
          - exp_labels: {severity: critical, job: seqd-bad, instance: b}
            exp_annotations: {summary: "b can serve for 0s more without its store."}
  - interval: 1m
    input_series:
      - {series: 'seqd_repairs_total{job="seqd-bad",instance="a"}', values: 0x25 1x4}
      - {series: 'seqd_repairs_total{job="seqd-good",instance="a"}', values: 1x30}
      - {series: 'seqd_repair_timestamp_seconds{job="seqd-bad",instance="a"}', values: 0x30}
      - {series: 'seqd_repair_timestamp_seconds{job="seqd-good",instance="a"}', values: 60x30}
    alert_rule_test:
      - alertname: SeqdStoreRepaired
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad}
            exp_annotations: {summary: "The store of seqd-bad lost writes, and the nodes wrote them back."}
  - interval: 1m
    input_series:
      - {series: 'seqd_repairs_total{job="seqd-bad",instance="a"}', values: _x26 0x4}
      - {series: 'seqd_repairs_total{job="seqd-good",instance="a"}', values: 0x30}
      - {series: 'seqd_repair_timestamp_seconds{job="seqd-bad",instance="a"}', values: _x26 1500x4}
      - {series: 'seqd_repair_timestamp_seconds{job="seqd-good",instance="a"}', values: 0x30}
    alert_rule_test:
      - alertname: SeqdStoreRepaired
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad}
            exp_annotations: {summary: "The store of seqd-bad lost writes, and the nodes wrote them back."}
  - interval: 1m
    input_series:
      - {series: 'seqd_store_calls_total{job="seqd-bad",instance="a",result="ok"}', values: 0+90x30}
      - {series: 'seqd_store_calls_total{job="seqd-good",instance="a",result="ok"}', values: 0+50x30}
      - {series: 'seqd_store_calls_total{job="seqd-bad",instance="a",result="error"}', values: 0+10x30}
      - {series: 'seqd_store_calls_total{job="seqd-good",instance="a",result="error"}', values: 0+1x30}
      - {series: 'seqd_store_calls_total{job="seqd-good",instance="a",result="conflict"}', values: 0+49x30}
    alert_rule_test:
      - alertname: SeqdStoreErrors
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad, instance: a}
            exp_annotations: {summary: "10% of the store calls of a fail."}
  - interval: 1m
    input_series:
      - {series: 'seqd_store_warnings{job="seqd-bad",instance="a"}', values: 1x30}
      - {series: 'seqd_store_warnings{job="seqd-good",instance="a"}', values: 0x30}
    alert_rule_test:
      - alertname: SeqdStoreUnsafe
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad}
            exp_annotations: {summary: "The store of seqd-bad has risky settings; see seqd status."}
  - interval: 1m
    input_series:
      - {series: 'seqd_lease_margin_seconds{job="seqd-bad",instance="a"}', values: 1x30}
      - {series: 'seqd_lease_margin_seconds{job="seqd-good",instance="a"}', values: 2.2x22 0 2.2x6}
      - {series: 'seqd_lease_duration_seconds{job="seqd-bad",instance="a"}', values: 3x30}
      - {series: 'seqd_lease_duration_seconds{job="seqd-good",instance="a"}', values: 3x30}
    alert_rule_test:
      - alertname: SeqdLeaseMarginLow
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad, instance: a}
            exp_annotations: {summary: "a often renews its lease late."}
  - interval: 1m
    input_series:
      - {series: 'seqd_ceiling_waits_total{job="seqd-bad",instance="a"}', values: 0+600x30}
      - {series: 'seqd_ceiling_waits_total{job="seqd-good",instance="a"}', values: 0x25 9000x4}
    alert_rule_test:
      - alertname: SeqdCeilingWaits
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad, instance: a}
            exp_annotations: {summary: "Keys keep waiting for a ceiling at a."}
  - interval: 1m
    input_series:
      - {series: 'seqd_handoff_failures_total{job="seqd-bad",instance="a"}', values: 0x25 16x4}
      - {series: 'seqd_handoff_failures_total{job="seqd-good",instance="a"}', values: 0 16x29}
    alert_rule_test:
      - alertname: SeqdHandoffsFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad, instance: a}
            exp_annotations: {summary: "Groups came to a without their counters, so their keys jump."}
  - interval: 1m
    input_series:
      - {series: 'seqd_clock_skew_seconds{job="seqd-bad",instance="a"}', values: -2x30}
      - {series: 'seqd_clock_skew_seconds{job="seqd-good",instance="a"}', values: 0.9x30}
    alert_rule_test:
      - alertname: SeqdClockSkew
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, job: seqd-bad, instance: a}
            exp_annotations: {summary: "The clock of a is more than 1.5 s from the cluster's."}
  - interval: 1m
    input_series:
      - {series: 'seqd_keys_memory_bytes{job="seqd-bad",instance="a"}', values: 90x30}
      - {series: 'seqd_keys_memory_bytes{job="seqd-good",instance="a"}', values: 80x30}
      - {series: 'seqd_keys_memory_limit_bytes{job="seqd-bad",instance="a"}', values: 100x30}
      - {series: 'seqd_keys_memory_limit_bytes{job="seqd-good",instance="a"}', values: 100x30}
    alert_rule_test:
      - alertname: SeqdMemoryNearLimit
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad, instance: a}
            exp_annotations: {summary: "The counters of a take 90% of --max-memory."}
  - interval: 1m
    input_series:
      - {series: 'seqd_evictions_total{job="seqd-bad",instance="a"}', values: 0+1x30}
      - {series: 'seqd_evictions_total{job="seqd-good",instance="a"}', values: 0 3x29}
    alert_rule_test:
      - alertname: SeqdEvicting
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad, instance: a}
            exp_annotations: {summary: "a drops counters at --max-memory, so their keys jump."}
  - interval: 1m
    input_series:
      - {series: 'seqd_holds{job="seqd-bad",instance="a"}', values: 90x30}
      - {series: 'seqd_holds{job="seqd-good",instance="a"}', values: 70x30}
      - {series: 'seqd_holds_limit{job="seqd-bad",instance="a"}', values: 100x30}
      - {series: 'seqd_holds_limit{job="seqd-good",instance="a"}', values: 100x30}
    alert_rule_test:
      - alertname: SeqdHoldsNearLimit
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad, instance: a}
            exp_annotations: {summary: "a has 90% of --max-holds open."}
  - interval: 1m
    input_series:
      - {series: 'seqd_holds_memory_bytes{job="seqd-bad",instance="a"}', values: 90x30}
      - {series: 'seqd_holds_memory_bytes{job="seqd-good",instance="a"}', values: 70x30}
      - {series: 'seqd_holds_memory_limit_bytes{job="seqd-bad",instance="a"}', values: 100x30}
      - {series: 'seqd_holds_memory_limit_bytes{job="seqd-good",instance="a"}', values: 100x30}
    alert_rule_test:
      - alertname: SeqdHoldMemoryNearLimit
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad, instance: a}
            exp_annotations: {summary: "a uses 90% of its memory for remembering ended holds."}
  - interval: 1m
    input_series:
      - {series: 'seqd_connections{job="seqd-bad",instance="a",port="resp"}', values: 90x30}
      - {series: 'seqd_connections{job="seqd-good",instance="a",port="resp"}', values: 70x30}
      - {series: 'seqd_connections_limit{job="seqd-bad",instance="a",port="resp"}', values: 100x30}
      - {series: 'seqd_connections_limit{job="seqd-good",instance="a",port="resp"}', values: 100x30}
    alert_rule_test:
      - alertname: SeqdConnectionsNearLimit
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad, instance: a, port: resp}
            exp_annotations: {summary: "The resp port of a is near --max-connections."}
  - interval: 1m
    input_series:
      - {series: 'seqd_generator_refusing{job="seqd-bad",instance="a",generator="orders"}', values: 1x30}
      - {series: 'seqd_generator_refusing{job="seqd-good",instance="a",generator="orders"}', values: 0x29 1}
    alert_rule_test:
      - alertname: SeqdGeneratorRefusing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, job: seqd-bad, instance: a, generator: orders}
            exp_annotations: {summary: "Generator orders refuses at a."}
  - interval: 1m
    input_series:
      - {series: 'seqd_generator_expiry_timestamp_seconds{job="seqd-bad",instance="a",generator="orders"}', values: 31000000x30}
      - {series: 'seqd_generator_expiry_timestamp_seconds{job="seqd-good",instance="a",generator="orders"}', values: 32000000x30}
    alert_rule_test:
      - alertname: SeqdGeneratorExpiring
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad, generator: orders}
            exp_annotations: {summary: "The layout of generator orders ends within a year."}
  - interval: 1m
    input_series:
      - {series: 'seqd_generator_used_ratio{job="seqd-bad",instance="a",generator="orders"}', values: 0.95x30}
      - {series: 'seqd_generator_used_ratio{job="seqd-good",instance="a",generator="orders"}', values: 0.85x30}
    alert_rule_test:
      - alertname: SeqdSegmentRunningOut
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad, generator: orders}
            exp_annotations: {summary: "Generator orders has under a tenth of its IDs left."}
  - interval: 1m
    input_series:
      - {series: 'seqd_generator_ids_total{job="seqd-bad",instance="a",generator="orders"}', values: 0+48000x30}
      - {series: 'seqd_generator_ids_total{job="seqd-good",instance="a",generator="orders"}', values: 0+36000x30}
      - {series: 'seqd_generator_capacity_ids_per_second{job="seqd-bad",instance="a",generator="orders"}', values: 1000x30}
      - {series: 'seqd_generator_capacity_ids_per_second{job="seqd-good",instance="a",generator="orders"}', values: 1000x30}
    alert_rule_test:
      - alertname: SeqdSequenceNearLimit
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad, instance: a, generator: orders}
            exp_annotations: {summary: "Generator orders uses most of its sequence at a."}
  - interval: 1m
    input_series:
      - {series: 'seqd_generator_clock_steps_total{job="seqd-bad",instance="a",generator="orders"}', values: 0x25 1x4}
      - {series: 'seqd_generator_clock_steps_total{job="seqd-good",instance="a",generator="orders"}', values: 1x30}
    alert_rule_test:
      - alertname: SeqdClockSteppedBack
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad, instance: a}
            exp_annotations: {summary: "The clock of a stepped back."}
  - interval: 1m
    input_series:
      - {series: 'seqd_unprotected_groups{job="seqd-bad",instance="a"}', values: 3x30}
      - {series: 'seqd_unprotected_groups{job="seqd-bad",instance="b"}', values: 4x30}
      - {series: 'seqd_unprotected_groups{job="seqd-good",instance="a"}', values: 0x27 300 300 300}
    alert_rule_test:
      - alertname: SeqdGroupsUnprotected
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqd-bad}
            exp_annotations: {summary: "7 groups of seqd-bad have no standby, so a crash would make their IDs jump."}
