# The query's unit is 1,000 refaults per second. A pod is evicted from a node above
# 200 refaults per second, which is swapsched's threshold, if another node is below 100.
apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
metricsProviders:
  - source: Prometheus
    prometheus: {url: "http://{{.PrometheusAddress}}"}
profiles:
  - name: refaults
    plugins:
      balance: {enabled: [LowNodeUtilization]}
    pluginConfig:
      - name: DefaultEvictor
        args: {nodeFit: true, minPodAge: {{.MinPodAge}}}
      - name: LowNodeUtilization
        args:
          thresholds: {MetricResource: 10}
          targetThresholds: {MetricResource: 20}
          metricsUtilization:
            source: Prometheus
            prometheus:
              query: clamp_max(sum by (instance) ({{.RateFunction}}(container_memory_workingset_refault_anon_total{id="/kubepods"}[1m])) / 1000, 1)
