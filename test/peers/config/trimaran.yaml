# The profile in the plugin's README.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {leaderElect: false}
clientConnection: {kubeconfig: {{printf "%q" .GetKubeconfigPath}}, qps: 5000, burst: 5000}
profiles:
  - schedulerName: trimaran
    plugins:
      score:
        enabled: [{name: LoadVariationRiskBalancing, weight: {{.TrimaranWeight}}}]
{{- if gt .TrimaranWeight 1}}
        disabled: [{name: NodeResourcesFit}, {name: NodeResourcesBalancedAllocation}]
{{- end}}
    pluginConfig:
      - name: LoadVariationRiskBalancing
        args:
          safeVarianceMargin: 1
          safeVarianceSensitivity: 2
          metricProvider: {type: Prometheus, address: "http://{{.PrometheusAddress}}"}
