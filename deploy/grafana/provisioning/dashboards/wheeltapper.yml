apiVersion: 1
providers:
  - name: wheeltapper
    folder: wheeltapper
    type: file
    options:
      path: /etc/grafana/dashboards
