global:
  scrape_interval: {{.ScrapeInterval}}
  evaluation_interval: {{.ScrapeInterval}}
scrape_configs:
{{- if .KubeletAddresses}}
  - job_name: cadvisor
    scheme: https
    metrics_path: /metrics/cadvisor
    tls_config: {ca_file: {{printf "%q" .CertFile}}, cert_file: {{printf "%q" .CertFile}}, key_file: {{printf "%q" .KeyFile}}}
    static_configs:
  {{- range $node, $address := .KubeletAddresses}}
      - {targets: ["{{$address}}"], labels: {instance: {{$node}}}}
  {{- end}}
rule_files: [rules.yaml]
{{- else}}
  - job_name: load
    honor_labels: true
    static_configs: [{targets: ["{{.ExporterAddress}}"]}]
{{- end}}
