# Alerts for seqd; docs/monitoring.md says what to do about each.
# They take one Prometheus job to be one cluster, and its name to begin with "seqd".
groups:
  - name: seqd-service
    rules:
      - alert: SeqdDown
        expr: up{job=~"seqd.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "Prometheus cannot scrape {{ $labels.instance }}."}
      - alert: SeqdAllDown
        # Service discovery drops the targets of nodes that are gone, and then there is no series to be 0.
        expr: |
          (max by (job) (last_over_time(up{job=~"seqd.*"}[6h])) unless max by (job) (up{job=~"seqd.*"} == 1))
            or on () absent(up{job=~"seqd.*"})
        for: 1m
        labels: {severity: critical}
        annotations: {summary: 'Prometheus cannot scrape any node of {{ or $labels.job "seqd" }}.'}
      - alert: SeqdNotServing
        expr: seqd_lease_margin_seconds == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} has no lease, and issues no per-key ID."}
      - alert: SeqdGroupsUnowned
        # While groups are being moved, a few are always between owners.
        expr: max by (job) (seqd_groups_unowned) > 0 unless sum by (job) (rate(seqd_handoffs_total[2m])) > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $value }} groups of {{ $labels.job }} have no owner."}
      - alert: SeqdGroupsUnprotected
        # It is 0 without --standby, and above that for some seconds after each crash, join or drain.
        expr: sum by (job) (seqd_unprotected_groups) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} groups of {{ $labels.job }} have no standby, so a crash would make their IDs jump."}
      - alert: SeqdKeysFailing
        expr: |
          sum by (job) (rate(seqd_key_failures_total{code!="ABORTED"}[5m]))
            / sum by (job) (rate(seqd_call_keys_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $value | humanizePercentage }} of the keys asked of {{ $labels.job }} fail."}
      - alert: SeqdSlow
        expr: histogram_quantile(0.99, sum by (job, instance, le) (rate(seqd_call_duration_seconds_bucket{op!="advance"}[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Over 1% of the calls at {{ $labels.instance }} take more than 100 ms."}
      - alert: SeqdCallsRefused
        expr: sum by (job, instance) (rate(seqd_call_refusals_total{code="RESOURCE_EXHAUSTED"}[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} keeps refusing calls that are over a limit."}

  - name: seqd-store
    # At the default of a minute, a whole ride could pass between two evaluations.
    interval: 15s
    rules:
      - alert: SeqdStoreLoss
        # The floor tells of a recovery that a node made as it started, before its first scrape.
        expr: max by (job) (increase(seqd_recoveries_total[15m]) > 0 or time() - seqd_floor_timestamp_seconds < 900)
        labels: {severity: critical}
        annotations: {summary: "The store of {{ $labels.job }} lost writes, so every key jumps."}
      - alert: SeqdStoreAway
        # The node times the outage itself, and a ride is too short to wait for a second evaluation.
        expr: seqd_store_away_seconds > 10
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has been without its store for {{ $value | humanizeDuration }}."}
      - alert: SeqdRideRunningOut
        expr: seqd_ride_left_seconds < (seqd_store_away_seconds > 10)
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} can serve for {{ $value | humanizeDuration }} more without its store."}
      - alert: SeqdStoreRepaired
        # The count tells of a repair that a recovery has followed, which clears the time.
        expr: max by (job) (increase(seqd_repairs_total[15m]) > 0 or time() - seqd_repair_timestamp_seconds < 900)
        labels: {severity: warning}
        annotations: {summary: "The store of {{ $labels.job }} lost writes, and the nodes wrote them back."}
      - alert: SeqdStoreErrors
        expr: |
          sum by (job, instance) (rate(seqd_store_calls_total{result="error"}[5m]))
            / sum by (job, instance) (rate(seqd_store_calls_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanizePercentage }} of the store calls of {{ $labels.instance }} fail."}
      - alert: SeqdStoreUnsafe
        expr: max by (job) (seqd_store_warnings) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The store of {{ $labels.job }} has risky settings; see seqd status."}
      - alert: SeqdLeaseMarginLow
        expr: quantile_over_time(0.25, seqd_lease_margin_seconds[10m]) / seqd_lease_duration_seconds < 0.4
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} often renews its lease late."}
      - alert: SeqdCeilingWaits
        expr: rate(seqd_ceiling_waits_total[2m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Keys keep waiting for a ceiling at {{ $labels.instance }}."}
      - alert: SeqdHandoffsFailing
        expr: increase(seqd_handoff_failures_total[15m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Groups came to {{ $labels.instance }} without their counters, so their keys jump."}
      - alert: SeqdClockSkew
        expr: abs(seqd_clock_skew_seconds) > 1.5
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The clock of {{ $labels.instance }} is more than 1.5 s from the cluster's."}

  - name: seqd-capacity
    rules:
      - alert: SeqdMemoryNearLimit
        expr: seqd_keys_memory_bytes / seqd_keys_memory_limit_bytes > 0.85
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The counters of {{ $labels.instance }} take {{ $value | humanizePercentage }} of --max-memory."}
      - alert: SeqdEvicting
        expr: increase(seqd_evictions_total[15m]) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} drops counters at --max-memory, so their keys jump."}
      - alert: SeqdHoldsNearLimit
        expr: seqd_holds / seqd_holds_limit > 0.8
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of --max-holds open."}
      - alert: SeqdHoldMemoryNearLimit
        expr: seqd_holds_memory_bytes / seqd_holds_memory_limit_bytes > 0.8
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its memory for remembering ended holds."}
      - alert: SeqdConnectionsNearLimit
        expr: seqd_connections / seqd_connections_limit > 0.8
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.port }} port of {{ $labels.instance }} is near --max-connections."}

  - name: seqd-generators
    rules:
      - alert: SeqdGeneratorRefusing
        expr: seqd_generator_refusing == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Generator {{ $labels.generator }} refuses at {{ $labels.instance }}."}
      - alert: SeqdGeneratorExpiring
        expr: min by (job, generator) (seqd_generator_expiry_timestamp_seconds) - time() < 365 * 86400
        labels: {severity: warning}
        annotations: {summary: "The layout of generator {{ $labels.generator }} ends within a year."}
      - alert: SeqdSegmentRunningOut
        expr: max by (job, generator) (seqd_generator_used_ratio) > 0.9
        labels: {severity: warning}
        annotations: {summary: "Generator {{ $labels.generator }} has under a tenth of its IDs left."}
      - alert: SeqdSequenceNearLimit
        expr: rate(seqd_generator_ids_total[5m]) / (seqd_generator_capacity_ids_per_second > 0) > 0.7
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Generator {{ $labels.generator }} uses most of its sequence at {{ $labels.instance }}."}
      - alert: SeqdClockSteppedBack
        expr: max by (job, instance) (increase(seqd_generator_clock_steps_total[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "The clock of {{ $labels.instance }} stepped back."}
