# Alerts for wheeltapper. Each has a test in rules.test.yml and a section in docs/reference/runbooks.md.
# They expect the jobs wheeltapper-worker and wheeltapper-console. Where one Prometheus watches several deployments,
# give each one's targets a `fleet` label.
groups:
  - name: wheeltapper-fleet
    rules:
      # A fault's series vanishes while the console is down or refilling its database. Until a console is ready again
      # the last value is carried forward, so that a restart resolves no alert. A fleet that has had no target for a
      # day counts as removed, as it does for WheeltapperConsoleDown.
      - record: wheeltapper:fault_open
        expr: |
          max by (fleet, id, train, part, topology, condition, component, severity) (wheeltapper_fault_open)
          or (
            wheeltapper:fault_open
            unless on (fleet) (wheeltapper_console_ready == 1)
            and on (fleet) (
              last_over_time(wheeltapper_console_ready[1d]) or last_over_time(up{job=~"wheeltapper-(console|worker)"}[1d])
            )
          )

      # No `for`: the detector has already accumulated its evidence. A shelved fault is 0.
      - alert: WheeltapperFault
        expr: wheeltapper:fault_open == 1
        labels:
          audience: depot
        annotations:
          summary: '{{ $labels.train }} {{ $labels.part }}: {{ $labels.condition }}{{ with $labels.component }} at {{ . }}{{ end }}'
          runbook: docs/reference/runbooks.md#wheeltapperfault

      # Three days outlast a weekend in the sidings. The range bridges a restart of the console.
      - alert: WheeltapperTrainSilent
        expr: max by (fleet, train) (max_over_time(wheeltapper_train_data_age_seconds[15m])) > 3 * 86400
        labels:
          audience: platform
          severity: warning
        annotations:
          summary: '{{ $labels.train }} has not been assessed for over three days.'
          runbook: docs/reference/runbooks.md#wheeltappertrainsilent

      # Coverage falls every night, when trains are parked, so only a whole day counts.
      - alert: WheeltapperCoverageLow
        expr: max by (fleet, topology) (max_over_time(wheeltapper_fleet_coverage_ratio[15m])) < 0.5
        for: 1d
        labels:
          audience: platform
          severity: warning
        annotations:
          summary: 'For a day, under half of the {{ $labels.topology }} parts have had a recent verdict.'
          runbook: docs/reference/runbooks.md#wheeltappercoveragelow

      - alert: WheeltapperSeriesDropped
        expr: max by (fleet, kind) (wheeltapper_console_series_dropped) > 0
        for: 5m
        labels:
          audience: platform
          severity: warning
        annotations:
          summary: 'The metrics leave out {{ $value }} {{ $labels.kind }}s, which can raise no alert.'
          runbook: docs/reference/runbooks.md#wheeltapperseriesdropped

  - name: wheeltapper-console
    rules:
      # A pod that is gone leaves no `up` of 0, so this looks for a fleet with any target today and no console now.
      - alert: WheeltapperConsoleDown
        expr: |
          group by (fleet) (last_over_time(up{job=~"wheeltapper-(console|worker)"}[1d]))
          unless on (fleet) (up{job="wheeltapper-console"} == 1)
          or on () absent(up{job="wheeltapper-console"})
        for: 5m
        labels:
          audience: platform
          severity: critical
        annotations:
          summary: No console can be scraped, so no new fault raises an alert.
          runbook: docs/reference/runbooks.md#wheeltapperconsoledown

      - alert: WheeltapperConsoleNotCurrent
        expr: max by (fleet) (wheeltapper_console_ready * wheeltapper_console_connected) == 0
        for: 15m
        labels:
          audience: platform
          severity: critical
        annotations:
          summary: The console is cut off from Kafka or still filling its database, so no new fault raises an alert.
          runbook: docs/reference/runbooks.md#wheeltapperconsolenotcurrent

  - name: wheeltapper-workers
    rules:
      - alert: WheeltapperWorkerDown
        expr: up{job="wheeltapper-worker"} == 0
        for: 5m
        labels:
          audience: platform
          severity: warning
        annotations:
          summary: 'The worker {{ $labels.instance }} cannot be scraped.'
          runbook: docs/reference/runbooks.md#wheeltapperworkerdown

      - alert: WheeltapperTopologyStopped
        expr: |
          group by (fleet, topology) (last_over_time(wheeltapper_worker_ready[1d]))
          unless on (fleet, topology) (wheeltapper_worker_ready == 1)
          or on () absent(last_over_time(wheeltapper_worker_ready[1d]))
        for: 10m
        labels:
          audience: platform
          severity: critical
        annotations:
          summary: 'No worker is running {{ or $labels.topology "any topology" }}.'
          runbook: docs/reference/runbooks.md#wheeltappertopologystopped

      # A restore may take as long as it needs, while it advances.
      - alert: WheeltapperWorkerNotReady
        expr: wheeltapper_worker_ready == 0 unless delta(wheeltapper_restore_remaining_records[5m]) < 0
        for: 10m
        labels:
          audience: platform
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} is neither running {{ $labels.topology }} nor advancing its restore.'
          runbook: docs/reference/runbooks.md#wheeltapperworkernotready

      - alert: WheeltapperWorkerStalled
        expr: |
          sum by (fleet, instance, topology) (wheeltapper_lag_records) > 0
          and on (fleet, instance, topology) wheeltapper_worker_ready == 1
          unless on (fleet, instance, topology) rate(wheeltapper_frames_total[5m]) > 0
        for: 5m
        labels:
          audience: platform
          severity: critical
        annotations:
          summary: '{{ $labels.instance }} has {{ $labels.topology }} input waiting and processes none.'
          runbook: docs/reference/runbooks.md#wheeltapperworkerstalled

      # Age alone also grows while trains are parked.
      - alert: WheeltapperFallingBehind
        expr: max by (fleet, topology) (wheeltapper_data_age_seconds and wheeltapper_lag_records > 0) > 300
        for: 15m
        labels:
          audience: platform
          severity: warning
        annotations:
          summary: '{{ $labels.topology }} is {{ $value | humanizeDuration }} behind its input.'
          runbook: docs/reference/runbooks.md#wheeltapperfallingbehind

      # Longer than a night without service.
      - alert: WheeltapperNoInput
        expr: |
          group by (fleet) (wheeltapper_worker_ready)
          unless on (fleet) rate(wheeltapper_frames_total{topology!="events"}[15m]) > 0
        for: 8h
        labels:
          audience: platform
          severity: critical
        annotations:
          summary: No frame has arrived from any train for eight hours.
          runbook: docs/reference/runbooks.md#wheeltappernoinput

      - alert: WheeltapperInputRejected
        expr: |
          sum by (fleet, topology) (rate(wheeltapper_frames_total{outcome="rejected"}[10m]))
          / sum by (fleet, topology) (rate(wheeltapper_frames_total[10m])) > 0.01
        for: 15m
        labels:
          audience: platform
          severity: warning
        annotations:
          summary: '{{ $value | humanizePercentage }} of the {{ $labels.topology }} input is rejected.'
          runbook: docs/reference/runbooks.md#wheeltapperinputrejected

      # A counter that first appears at 1 shows no increase, so a new series counts too. It is read over a range,
      # because it goes stale with its worker, and Alertmanager tells nobody of an alert that ends within group_wait.
      - alert: WheeltapperStepFailed
        expr: |
          group by (fleet, topology) (
            increase(wheeltapper_rejected_total{code="step-failed"}[1h]) > 0
            or (
              max_over_time(wheeltapper_rejected_total{code="step-failed"}[1h]) > 0
              unless last_over_time(wheeltapper_rejected_total{code="step-failed"}[1h] offset 1h) > 0
            )
          )
        labels:
          audience: platform
          severity: warning
        annotations:
          summary: 'A step of {{ $labels.topology }} threw on admitted input, which is a bug.'
          runbook: docs/reference/runbooks.md#wheeltapperstepfailed

      - alert: WheeltapperDataLost
        expr: |
          group by (fleet, topology) (
            increase(wheeltapper_rejected_total{code="data-lost"}[1h]) > 0
            or (
              max_over_time(wheeltapper_rejected_total{code="data-lost"}[1h]) > 0
              unless last_over_time(wheeltapper_rejected_total{code="data-lost"}[1h] offset 1h) > 0
            )
          )
        labels:
          audience: platform
          severity: warning
        annotations:
          summary: 'A worker of {{ $labels.topology }} has carried on past lost input or state.'
          runbook: docs/reference/runbooks.md#wheeltapperdatalost

      - alert: WheeltapperThrottled
        expr: sum by (fleet, instance, quota) (rate(wheeltapper_throttled_seconds_total[10m])) > 0.5
        for: 15m
        labels:
          audience: platform
          severity: warning
        annotations:
          summary: 'Brokers delay {{ $labels.instance }} for over half of the time, under the quota {{ $labels.quota }}.'
          runbook: docs/reference/runbooks.md#wheeltapperthrottled

      - alert: WheeltapperRecoveringOften
        expr: sum by (fleet, topology) (increase(wheeltapper_recoveries_total[10m])) > 5
        for: 15m
        labels:
          audience: platform
          severity: warning
        annotations:
          summary: 'Workers of {{ $labels.topology }} keep going back to what is committed.'
          runbook: docs/reference/runbooks.md#wheeltapperrecoveringoften
