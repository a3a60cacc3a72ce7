{{- /* A Go template, rendered by writeConfig in kind.go. */ -}}
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
nodes:
  - role: control-plane
  {{- range .Workers }}
  - role: worker
    kubeadmConfigPatches:
      # The nodes share one host. system-reserved gives each worker a kubepods
      # memory limit, so that it can thrash independently of the others. kind
      # disables the kubelet's memory eviction.
      - |
        kind: JoinConfiguration
        nodeRegistration:
          name: {{ . }}
          kubeletExtraArgs:
            - {name: system-reserved, value: memory={{ $.ReservedMiB }}Mi}
  {{- end }}
kubeadmConfigPatches:
  - |
    kind: KubeletConfiguration
    memorySwap: {swapBehavior: LimitedSwap}
{{- if .GuestPort }}
    runtimeRequestTimeout: 10m
  # The timeouts allow for emulation. The locally built node image has no add-ons.
  - |
    kind: InitConfiguration
    skipPhases: [preflight, addon]
    timeouts: {controlPlaneComponentHealthCheck: 15m, kubeletHealthCheck: 15m, kubernetesAPICall: 15m, etcdAPICall: 5m}
  - |
    kind: JoinConfiguration
    timeouts: {kubeletHealthCheck: 15m, kubernetesAPICall: 5m, tlsBootstrap: 15m, discovery: 15m}
  - |
    kind: ClusterConfiguration
    # The API server opens about 200 connections to etcd, whose TLS handshakes would time out under emulation.
    encryptionAlgorithm: ECDSA-P256
    etcd:
      local:
        extraArgs: [{name: listen-client-urls, value: "http://127.0.0.1:2379"}, {name: unsafe-no-fsync, value: "true"}]
    apiServer:
      extraArgs: [{name: etcd-servers, value: "http://127.0.0.1:2379"}, {name: etcd-cafile, value: ""}, {name: etcd-certfile, value: ""}, {name: etcd-keyfile, value: ""}]
    controllerManager:
      extraArgs: [{name: leader-elect, value: "false"}, {name: node-monitor-grace-period, value: 5m}]
    scheduler:
      extraArgs: [{name: leader-elect, value: "false"}]
networking:
  apiServerAddress: 0.0.0.0
  apiServerPort: {{ .GuestPort }}
  disableDefaultCNI: true
  kubeProxyMode: none
{{- end }}
