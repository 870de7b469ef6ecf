# promtool test rules deploy/prometheus/rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a fault alerts at once, not while shelved, again when the shelf expires, and not once closed
    interval: 1m
    input_series:
      - series: wheeltapper_fault_open{id="f1",train="t1",part="car1/bogie1",topology="running-gear",condition="wear",component="A1",severity="plan"}
        values: 1 1 0 0 1 1 stale
      - series: wheeltapper_console_ready
        values: 1x10
    alert_rule_test:
      - eval_time: 0m
        alertname: WheeltapperFault
        exp_alerts:
          - exp_labels:
              {
                audience: depot,
                id: f1,
                train: t1,
                part: car1/bogie1,
                topology: running-gear,
                condition: wear,
                component: A1,
                severity: plan,
              }
            exp_annotations:
              summary: 't1 car1/bogie1: wear at A1'
              runbook: docs/reference/runbooks.md#wheeltapperfault
      - { eval_time: 2m, alertname: WheeltapperFault, exp_alerts: [] }
      - eval_time: 4m
        alertname: WheeltapperFault
        exp_alerts:
          - exp_labels:
              {
                audience: depot,
                id: f1,
                train: t1,
                part: car1/bogie1,
                topology: running-gear,
                condition: wear,
                component: A1,
                severity: plan,
              }
            exp_annotations:
              summary: 't1 car1/bogie1: wear at A1'
              runbook: docs/reference/runbooks.md#wheeltapperfault
      - { eval_time: 6m, alertname: WheeltapperFault, exp_alerts: [] }

  - name: a console that is down for 20 minutes and refills under another address resolves nothing, and unshelves nothing
    interval: 1m
    input_series:
      - series: wheeltapper_fault_open{id="f1",train="t1",severity="plan",part="p",condition="hunting",instance="old"}
        values: 1 1 stale
      - series: wheeltapper_fault_open{id="f2",train="t2",severity="plan",part="p",condition="hunting",instance="old"}
        values: 0 0 stale
      - series: wheeltapper_console_ready{instance="old"}
        values: 1 1 stale
      - series: wheeltapper_console_ready{instance="new"}
        values: _x22 0x7 1x10
      - series: wheeltapper_fault_open{id="f1",train="t1",severity="plan",part="p",condition="hunting",instance="new"}
        values: _x30 1x10
    alert_rule_test:
      - eval_time: 15m
        alertname: WheeltapperFault
        exp_alerts:
          - exp_labels: { audience: depot, id: f1, train: t1, part: p, condition: hunting, severity: plan }
            exp_annotations:
              summary: 't1 p: hunting'
              runbook: docs/reference/runbooks.md#wheeltapperfault
      - eval_time: 25m
        alertname: WheeltapperFault
        exp_alerts:
          - exp_labels: { audience: depot, id: f1, train: t1, part: p, condition: hunting, severity: plan }
            exp_annotations:
              summary: 't1 p: hunting'
              runbook: docs/reference/runbooks.md#wheeltapperfault
      - eval_time: 35m
        alertname: WheeltapperFault
        exp_alerts:
          - exp_labels: { audience: depot, id: f1, train: t1, part: p, condition: hunting, severity: plan }
            exp_annotations:
              summary: 't1 p: hunting'
              runbook: docs/reference/runbooks.md#wheeltapperfault

  - name: a removed fleet's faults stop alerting after a day, and those of a fleet whose console is only down do not
    interval: 1m
    input_series:
      - series: wheeltapper_fault_open{fleet="removed",id="f1",train="t1",part="p",condition="hunting"}
        values: 1 1 stale
      - series: wheeltapper_console_ready{fleet="removed"}
        values: 1 1 stale
      - series: wheeltapper_fault_open{fleet="down",id="f2",train="t2",part="p",condition="hunting"}
        values: 1 1 stale
      - series: up{fleet="down",job="wheeltapper-console"}
        values: 1 1 0x1500
    promql_expr_test:
      - { expr: 'count(wheeltapper:fault_open)', eval_time: 23h, exp_samples: [{ labels: '{}', value: 2 }] }
      - expr: count by (fleet) (wheeltapper:fault_open)
        eval_time: 1450m
        exp_samples: [{ labels: '{fleet="down"}', value: 1 }]

  - name: a quota alerts when it delays a worker for most of the time, and not for a moment now and then
    interval: 1m
    input_series:
      - series: wheeltapper_throttled_seconds_total{instance="slow",quota="producer_byte_rate"}
        values: 0+50x30
      - series: wheeltapper_throttled_seconds_total{instance="fine",quota="producer_byte_rate"}
        values: 0+2x30
    alert_rule_test:
      - eval_time: 30m
        alertname: WheeltapperThrottled
        exp_alerts:
          - exp_labels: { audience: platform, severity: warning, instance: slow, quota: producer_byte_rate }
            exp_annotations:
              summary: Brokers delay slow for over half of the time, under the quota producer_byte_rate.
              runbook: docs/reference/runbooks.md#wheeltapperthrottled

  - name: another fleet's console does not release the latch, and a fault that closed meanwhile resolves when its own returns
    interval: 1m
    input_series:
      - series: wheeltapper_fault_open{fleet="a",id="f1",train="t1",part="p",condition="hunting"}
        values: 1 1 stale
      - series: wheeltapper_console_ready{fleet="a"}
        values: 1 1 stale _x7 1x5
      - series: wheeltapper_console_ready{fleet="b"}
        values: 1x15
    alert_rule_test:
      - eval_time: 9m
        alertname: WheeltapperFault
        exp_alerts:
          - exp_labels: { audience: depot, fleet: a, id: f1, train: t1, part: p, condition: hunting }
            exp_annotations:
              summary: 't1 p: hunting'
              runbook: docs/reference/runbooks.md#wheeltapperfault
      - { eval_time: 10m, alertname: WheeltapperFault, exp_alerts: [] }

  - name: a train is silent after three days, not after a weekend
    interval: 1m
    input_series:
      - series: wheeltapper_train_data_age_seconds{train="t1"}
        values: 259000+60x10
      - series: wheeltapper_train_data_age_seconds{train="t2"}
        values: 200000+60x10
    alert_rule_test:
      - { eval_time: 3m, alertname: WheeltapperTrainSilent, exp_alerts: [] }
      - eval_time: 5m
        alertname: WheeltapperTrainSilent
        exp_alerts:
          - exp_labels: { audience: platform, severity: warning, train: t1 }
            exp_annotations:
              summary: t1 has not been assessed for over three days.
              runbook: docs/reference/runbooks.md#wheeltappertrainsilent

  - name: coverage is low after a whole day, not after a night
    interval: 5m
    input_series:
      - series: wheeltapper_fleet_coverage_ratio{topology="brake"}
        values: 0.3x320
      - series: wheeltapper_fleet_coverage_ratio{topology="traction"}
        values: 0.9x200 0x120
    alert_rule_test:
      - { eval_time: 23h, alertname: WheeltapperCoverageLow, exp_alerts: [] }
      - eval_time: 25h
        alertname: WheeltapperCoverageLow
        exp_alerts:
          - exp_labels: { audience: platform, severity: warning, topology: brake }
            exp_annotations:
              summary: For a day, under half of the brake parts have had a recent verdict.
              runbook: docs/reference/runbooks.md#wheeltappercoveragelow

  - name: series are dropped
    interval: 1m
    input_series:
      - series: wheeltapper_console_series_dropped{kind="fault"}
        values: 12x10
      - series: wheeltapper_console_series_dropped{kind="train"}
        values: 0x10
    alert_rule_test:
      - eval_time: 6m
        alertname: WheeltapperSeriesDropped
        exp_alerts:
          - exp_labels: { audience: platform, severity: warning, kind: fault }
            exp_annotations:
              summary: The metrics leave out 12 faults, which can raise no alert.
              runbook: docs/reference/runbooks.md#wheeltapperseriesdropped

  - name: a console fails its scrapes, vanishes, or only restarts
    interval: 1m
    input_series:
      - series: up{job="wheeltapper-console",fleet="failing"}
        values: 1 0x20
      - series: up{job="wheeltapper-console",fleet="vanished"}
        values: 1 stale
      - series: up{job="wheeltapper-console",fleet="restarted"}
        values: 1 0 0 1x20
    alert_rule_test:
      - { eval_time: 4m, alertname: WheeltapperConsoleDown, exp_alerts: [] }
      - eval_time: 7m
        alertname: WheeltapperConsoleDown
        exp_alerts:
          - exp_labels: { audience: platform, severity: critical, fleet: failing }
            exp_annotations:
              summary: No console can be scraped, so no new fault raises an alert.
              runbook: docs/reference/runbooks.md#wheeltapperconsoledown
          - exp_labels: { audience: platform, severity: critical, fleet: vanished }
            exp_annotations:
              summary: No console can be scraped, so no new fault raises an alert.
              runbook: docs/reference/runbooks.md#wheeltapperconsoledown

  - name: nothing was ever scraped
    interval: 1m
    input_series: []
    alert_rule_test:
      - eval_time: 6m
        alertname: WheeltapperConsoleDown
        exp_alerts:
          - exp_labels: { audience: platform, severity: critical, job: wheeltapper-console }
            exp_annotations:
              summary: No console can be scraped, so no new fault raises an alert.
              runbook: docs/reference/runbooks.md#wheeltapperconsoledown
      - eval_time: 11m
        alertname: WheeltapperTopologyStopped
        exp_alerts:
          - exp_labels: { audience: platform, severity: critical }
            exp_annotations:
              summary: No worker is running any topology.
              runbook: docs/reference/runbooks.md#wheeltappertopologystopped

  - name: a console is cut off, or fills for too long
    interval: 1m
    input_series:
      - series: wheeltapper_console_ready{fleet="cut-off"}
        values: 1x20
      - series: wheeltapper_console_connected{fleet="cut-off"}
        values: 0x20
      - series: wheeltapper_console_ready{fleet="filling"}
        values: 0x20
      - series: wheeltapper_console_connected{fleet="filling"}
        values: 1x20
      - series: wheeltapper_console_ready{fleet="filled"}
        values: 0x10 1x10
      - series: wheeltapper_console_connected{fleet="filled"}
        values: 1x20
    alert_rule_test:
      - { eval_time: 14m, alertname: WheeltapperConsoleNotCurrent, exp_alerts: [] }
      - eval_time: 16m
        alertname: WheeltapperConsoleNotCurrent
        exp_alerts:
          - exp_labels: { audience: platform, severity: critical, fleet: cut-off }
            exp_annotations:
              summary: The console is cut off from Kafka or still filling its database, so no new fault raises an alert.
              runbook: docs/reference/runbooks.md#wheeltapperconsolenotcurrent
          - exp_labels: { audience: platform, severity: critical, fleet: filling }
            exp_annotations:
              summary: The console is cut off from Kafka or still filling its database, so no new fault raises an alert.
              runbook: docs/reference/runbooks.md#wheeltapperconsolenotcurrent

  - name: a worker stays down while another only restarts
    interval: 1m
    input_series:
      - series: up{job="wheeltapper-worker",instance="w1"}
        values: 1 0x10
      - series: up{job="wheeltapper-worker",instance="w2"}
        values: 1 0 0 1x10
    alert_rule_test:
      - { eval_time: 3m, alertname: WheeltapperWorkerDown, exp_alerts: [] }
      - eval_time: 7m
        alertname: WheeltapperWorkerDown
        exp_alerts:
          - exp_labels: { audience: platform, severity: warning, job: wheeltapper-worker, instance: w1 }
            exp_annotations:
              summary: The worker w1 cannot be scraped.
              runbook: docs/reference/runbooks.md#wheeltapperworkerdown

  - name: a topology's only worker vanishes, while another topology has a second
    interval: 1m
    input_series:
      - series: wheeltapper_worker_ready{instance="w1",topology="brake"}
        values: 1 stale
      - series: wheeltapper_worker_ready{instance="w1",topology="traction"}
        values: 1 stale
      - series: wheeltapper_worker_ready{instance="w2",topology="traction"}
        values: 1x20
    alert_rule_test:
      - { eval_time: 9m, alertname: WheeltapperTopologyStopped, exp_alerts: [] }
      - eval_time: 12m
        alertname: WheeltapperTopologyStopped
        exp_alerts:
          - exp_labels: { audience: platform, severity: critical, topology: brake }
            exp_annotations:
              summary: No worker is running brake.
              runbook: docs/reference/runbooks.md#wheeltappertopologystopped

  - name: a long restore is tolerated while it advances
    interval: 1m
    input_series:
      - series: wheeltapper_worker_ready{instance="advancing",topology="brake"}
        values: 0x40
      - series: wheeltapper_restore_remaining_records{instance="advancing",topology="brake"}
        values: 9000-100x40
      - series: wheeltapper_worker_ready{instance="stuck",topology="brake"}
        values: 0x40
      - series: wheeltapper_restore_remaining_records{instance="stuck",topology="brake"}
        values: 9000x40
    alert_rule_test:
      - eval_time: 30m
        alertname: WheeltapperWorkerNotReady
        exp_alerts:
          - exp_labels: { audience: platform, severity: warning, instance: stuck, topology: brake }
            exp_annotations:
              summary: stuck is neither running brake nor advancing its restore.
              runbook: docs/reference/runbooks.md#wheeltapperworkernotready

  - name: a worker is up but idle, beside one that is busy and one that has nothing to do
    interval: 1m
    input_series:
      - series: wheeltapper_worker_ready{instance="idle",topology="brake"}
        values: 1x20
      - series: wheeltapper_lag_records{instance="idle",topology="brake",partition="0"}
        values: 50x20
      - series: wheeltapper_frames_total{instance="idle",topology="brake",outcome="processed"}
        values: 7x20
      - series: wheeltapper_worker_ready{instance="busy",topology="brake"}
        values: 1x20
      - series: wheeltapper_lag_records{instance="busy",topology="brake",partition="0"}
        values: 50x20
      - series: wheeltapper_frames_total{instance="busy",topology="brake",outcome="processed"}
        values: 0+600x20
      - series: wheeltapper_worker_ready{instance="done",topology="brake"}
        values: 1x20
      - series: wheeltapper_lag_records{instance="done",topology="brake",partition="0"}
        values: 0x20
      - series: wheeltapper_frames_total{instance="done",topology="brake",outcome="processed"}
        values: 7x20
    alert_rule_test:
      - eval_time: 12m
        alertname: WheeltapperWorkerStalled
        exp_alerts:
          - exp_labels: { audience: platform, severity: critical, instance: idle, topology: brake }
            exp_annotations:
              summary: idle has brake input waiting and processes none.
              runbook: docs/reference/runbooks.md#wheeltapperworkerstalled

  - name: old data with a lag is falling behind, and without one is a parked train
    interval: 1m
    input_series:
      - series: wheeltapper_data_age_seconds{topology="brake",partition="0"}
        values: 600x20
      - series: wheeltapper_lag_records{topology="brake",partition="0"}
        values: 900x20
      - series: wheeltapper_data_age_seconds{topology="traction",partition="0"}
        values: 600x20
      - series: wheeltapper_lag_records{topology="traction",partition="0"}
        values: 0x20
    alert_rule_test:
      - { eval_time: 14m, alertname: WheeltapperFallingBehind, exp_alerts: [] }
      - eval_time: 16m
        alertname: WheeltapperFallingBehind
        exp_alerts:
          - exp_labels: { audience: platform, severity: warning, topology: brake }
            exp_annotations:
              summary: brake is 10m 0s behind its input.
              runbook: docs/reference/runbooks.md#wheeltapperfallingbehind

  - name: frames stop for longer than a night, though events go on
    interval: 5m
    input_series:
      - series: wheeltapper_worker_ready{topology="brake"}
        values: 1x130
      - series: wheeltapper_frames_total{topology="brake",outcome="processed"}
        values: 0+100x12 1200x118
      - series: wheeltapper_frames_total{topology="events",outcome="rejected"}
        values: 0+1x130
    alert_rule_test:
      - { eval_time: 8h, alertname: WheeltapperNoInput, exp_alerts: [] }
      - eval_time: 10h
        alertname: WheeltapperNoInput
        exp_alerts:
          - exp_labels: { audience: platform, severity: critical }
            exp_annotations:
              summary: No frame has arrived from any train for eight hours.
              runbook: docs/reference/runbooks.md#wheeltappernoinput

  - name: over one input in a hundred is rejected
    interval: 1m
    input_series:
      - series: wheeltapper_frames_total{topology="brake",outcome="processed"}
        values: 0+95x30
      - series: wheeltapper_frames_total{topology="brake",outcome="rejected"}
        values: 0+5x30
      - series: wheeltapper_frames_total{topology="traction",outcome="processed"}
        values: 0+1000x30
      - series: wheeltapper_frames_total{topology="traction",outcome="rejected"}
        values: 0+5x30
    alert_rule_test:
      - { eval_time: 10m, alertname: WheeltapperInputRejected, exp_alerts: [] }
      - eval_time: 20m
        alertname: WheeltapperInputRejected
        exp_alerts:
          - exp_labels: { audience: platform, severity: warning, topology: brake }
            exp_annotations:
              summary: 5% of the brake input is rejected.
              runbook: docs/reference/runbooks.md#wheeltapperinputrejected

  - name: a step's first failure alerts for an hour, and so does its next
    interval: 1m
    input_series:
      - series: wheeltapper_rejected_total{topology="brake",code="step-failed"}
        values: _x5 1x100 2x20
      - series: wheeltapper_rejected_total{topology="traction",code="undecodable"}
        values: 0+1x125
    alert_rule_test:
      - { eval_time: 4m, alertname: WheeltapperStepFailed, exp_alerts: [] }
      - eval_time: 6m
        alertname: WheeltapperStepFailed
        exp_alerts: &step-failed
          - exp_labels: { audience: platform, severity: warning, topology: brake }
            exp_annotations:
              summary: A step of brake threw on admitted input, which is a bug.
              runbook: docs/reference/runbooks.md#wheeltapperstepfailed
      - { eval_time: 70m, alertname: WheeltapperStepFailed, exp_alerts: [] }
      - { eval_time: 110m, alertname: WheeltapperStepFailed, exp_alerts: *step-failed }

  - name: a step's failure alerts again in a worker that has restarted under its name, and outlasts that worker
    interval: 1m
    input_series:
      - series: wheeltapper_rejected_total{topology="brake",code="step-failed"}
        values: 1x130 stale 0x3 1x3 stale
    alert_rule_test:
      - { eval_time: 134m, alertname: WheeltapperStepFailed, exp_alerts: [] }
      - { eval_time: 150m, alertname: WheeltapperStepFailed, exp_alerts: *step-failed }

  - name: a step's failure alerts though its worker ends after one scrape
    interval: 1m
    input_series:
      - series: wheeltapper_rejected_total{topology="brake",code="step-failed"}
        values: _x5 1 stale
    alert_rule_test:
      - { eval_time: 30m, alertname: WheeltapperStepFailed, exp_alerts: *step-failed }

  - name: an accepted loss alerts for an hour, and other rejections do not
    interval: 1m
    input_series:
      - series: wheeltapper_rejected_total{topology="brake",code="data-lost"}
        values: _x5 1x100 2x20
      - series: wheeltapper_rejected_total{topology="traction",code="undecodable"}
        values: 0+1x125
    alert_rule_test:
      - eval_time: 6m
        alertname: WheeltapperDataLost
        exp_alerts: &data-lost
          - exp_labels: { audience: platform, severity: warning, topology: brake }
            exp_annotations:
              summary: A worker of brake has carried on past lost input or state.
              runbook: docs/reference/runbooks.md#wheeltapperdatalost
      - { eval_time: 70m, alertname: WheeltapperDataLost, exp_alerts: [] }
      - { eval_time: 110m, alertname: WheeltapperDataLost, exp_alerts: *data-lost }

  - name: a loss alerts for the hour though its worker is stopped after one scrape
    interval: 1m
    input_series:
      - series: wheeltapper_rejected_total{topology="brake",code="data-lost"}
        values: _x5 1 stale
    alert_rule_test:
      - { eval_time: 7m, alertname: WheeltapperDataLost, exp_alerts: *data-lost }
      - { eval_time: 60m, alertname: WheeltapperDataLost, exp_alerts: *data-lost }
      - { eval_time: 70m, alertname: WheeltapperDataLost, exp_alerts: [] }

  - name: recoveries go on, unlike those of one broker restart
    interval: 1m
    input_series:
      - series: wheeltapper_recoveries_total{topology="brake"}
        values: 0+1x40
      - series: wheeltapper_recoveries_total{topology="traction"}
        values: 0x15 20x25
    alert_rule_test:
      - eval_time: 24m
        alertname: WheeltapperRecoveringOften
        exp_alerts:
          - exp_labels: { audience: platform, severity: warning, topology: brake }
            exp_annotations:
              summary: Workers of brake keep going back to what is committed.
              runbook: docs/reference/runbooks.md#wheeltapperrecoveringoften
