package v1alpha1

// Source is where an agent gets its counters.
// +kubebuilder:validation:Enum=cgroups;kubelet
type Source string

// The sources of an agent.
const (
	SourceCgroups Source = "cgroups"
	// SourceKubelet needs no host mount, and gives no persistent verdict.
	SourceKubelet Source = "kubelet"
)

// Setup holds the agent's settings and the machine's swap configuration. It is informational: no decision depends on it.
type Setup struct {
	Source Source `json:"source"`
	// Threshold is the refault rate and the stall from which paging counts as pressure. Either suffices.
	Threshold Paging `json:"threshold"`
	// WindowSeconds is the minimum time for which a pod must exceed Threshold for a persistent verdict.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=3600
	WindowSeconds int32 `json:"windowSeconds"`
	// MachineMiB is the machine's RAM, by which LimitedSwap divides a container's request to get its fraction of swap.
	MachineMiB Mebibytes `json:"machineMiB,omitempty"`
	// SwapKind is zram, partition or file, or several of them.
	// +kubebuilder:validation:MaxLength=32
	SwapKind string `json:"swapKind,omitempty"`
	// SwapsBelowMiB estimates the kubelet's memory.available at which the kernel starts to swap.
	SwapsBelowMiB *Mebibytes `json:"swapsBelowMiB,omitempty"`
}
