# evictionHard keeps its default, as it does for most users.
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
failSwapOn: false
memorySwap:
  swapBehavior: LimitedSwap
cgroupDriver: cgroupfs
kubeletCgroups: /kubelet
makeIPTablesUtilChains: false
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
runtimeRequestTimeout: 10m
resolvConf: ""
# Disable image garbage collection, because the guest cannot pull images.
imageGCHighThresholdPercent: 100
tlsCertFile: /etc/cluster.crt
tlsPrivateKeyFile: /etc/cluster.key
authentication:
  x509:
    clientCAFile: /etc/cluster.crt
