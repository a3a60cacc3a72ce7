package v1alpha1

// Values of Report.Reason for the state Unknown.
const (
	ReasonStarting           = "Starting"
	ReasonCgroupV1           = "CgroupV1"
	ReasonNoPodCgroup        = "NoPodCgroup"
	ReasonPodsOutsideCgroup  = "PodsOutsideCgroup"
	ReasonMissingCounters    = "MissingCounters"
	ReasonReadFailed         = "ReadFailed"
	ReasonCounterReset       = "CounterReset"
	ReasonKubeletUnreachable = "KubeletUnreachable"
	ReasonKubeletUntrusted   = "KubeletUntrusted"
	ReasonKubeletStale       = "KubeletStale"
)

// Values of Report.Reason for a Calm or Pressured node that lacks a feature.
const (
	// ReasonPodsCannotSwap means that the node has swap, but every container's swap limit is 0.
	ReasonPodsCannotSwap = "PodsCannotSwap"
	ReasonNoPSI          = "NoPSI"
)

// ReportReasons lists the values of Report.Reason.
var ReportReasons = []string{
	ReasonStarting, ReasonCgroupV1, ReasonNoPodCgroup, ReasonPodsOutsideCgroup, ReasonMissingCounters, ReasonReadFailed,
	ReasonCounterReset, ReasonKubeletUnreachable, ReasonKubeletUntrusted, ReasonKubeletStale, ReasonPodsCannotSwap, ReasonNoPSI,
}

// Reasons that a reader derives for a node without a valid report. No agent writes them.
const (
	ReasonNoReport      = "NoReport"
	ReasonAgentNotReady = "AgentNotReady"
	ReasonExpired       = "Expired"
)
