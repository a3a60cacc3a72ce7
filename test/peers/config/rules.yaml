# Trimaran queries these metric names.
groups:
  - name: load
    rules:
      - record: instance:node_cpu:ratio
        expr: sum by (instance) (irate(container_cpu_usage_seconds_total{id="/"}[1m])) / sum by (instance) (machine_cpu_cores)
      - record: instance:node_memory_utilisation:ratio
        expr: sum by (instance) (container_memory_working_set_bytes{id="/"}) / sum by (instance) (machine_memory_bytes)
