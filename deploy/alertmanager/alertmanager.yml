# Faults go to the depot, and trouble with the pipeline goes to whoever runs it. Put your own two addresses below.
route:
  receiver: platform
  group_by: [fleet, alertname]
  routes:
    # Each notification is about one fault, and groupLabels.id is its id. A rise in severity ends one alert and starts
    # another in the same group, so the notification's status stays `firing`.
    - matchers: ['alertname="WheeltapperFault"']
      receiver: depot
      group_by: [fleet, id]
      group_wait: 0s
      group_interval: 1m
      repeat_interval: 1d

inhibit_rules:
  - source_matchers: ['alertname="WheeltapperTopologyStopped"']
    target_matchers: ['alertname=~"WheeltapperWorkerNotReady|WheeltapperCoverageLow|WheeltapperFallingBehind"']
    equal: [fleet, topology]
  # One alert, and not one for each train.
  - source_matchers: ['alertname="WheeltapperNoInput"']
    target_matchers: ['alertname=~"WheeltapperTrainSilent|WheeltapperCoverageLow"']
    equal: [fleet]

receivers:
  - name: depot
    webhook_configs:
      - url: http://webhook:9099/depot
  - name: platform
    webhook_configs:
      - url: http://webhook:9099/platform
