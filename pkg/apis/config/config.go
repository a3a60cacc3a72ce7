// Package config holds the settings of the agent, the plugin and the
// descheduler: their types, their defaults and their validation.
package config

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// APIVersion is the version of every kind in this package.
const APIVersion = "config.swapsched.io/v1alpha1"

// Agent is the kind AgentConfiguration.
type Agent struct {
	metav1.TypeMeta `json:",inline"`
	Thresholds      `json:",inline"`
	// Heartbeat is the maximum interval between two reports of a Calm node.
	Heartbeat Duration `json:"heartbeat"`
}

// Thresholds define the paging that starts an episode, and its minimum duration.
type Thresholds struct {
	// RefaultsPerSecond is the refault rate that starts an episode regardless of the stall.
	RefaultsPerSecond int64 `json:"refaultsPerSecond"`
	// StallPercent is the stall that starts an episode, given at least MinRefaultsPerSecond.
	StallPercent int64 `json:"stallPercent"`
	// MinRefaultsPerSecond is the rate below which a stall has some other cause.
	MinRefaultsPerSecond int64 `json:"minRefaultsPerSecond"`
	// Window is the minimum time for which a pod must exceed the thresholds for a persistent verdict.
	Window Duration `json:"window"`
	// Cooldown is how long a node stays Pressured after it last exceeded the thresholds.
	Cooldown Duration `json:"cooldown"`
}

// DefaultAgent returns the agent's defaults.
func DefaultAgent() Agent {
	return Agent{
		TypeMeta: newTypeMeta("AgentConfiguration"),
		Thresholds: Thresholds{
			RefaultsPerSecond:    200,
			StallPercent:         10,
			MinRefaultsPerSecond: 2,
			Window:               Duration{Duration: 10 * time.Second},
			Cooldown:             Duration{Duration: 15 * time.Second},
		},
		Heartbeat: Duration{Duration: 5 * time.Minute},
	}
}

// QOSClass is a pod's QoS class. The agent imports this package, and corev1.PodQOSClass would link the
// whole core API, which adds 3 MiB on every node.
type QOSClass string

// The QoS classes.
const (
	Guaranteed QOSClass = "Guaranteed"
	Burstable  QOSClass = "Burstable"
	BestEffort QOSClass = "BestEffort"
)

// SwapScoreArgs are the plugin's args in a scheduler profile.
type SwapScoreArgs struct {
	metav1.TypeMeta `json:",inline"`
	// QOSClasses are the classes of the pods that SwapScore applies to.
	QOSClasses []QOSClass `json:"qosClasses"`
	// WarmUp is the time for which a pod must be Ready before a sample includes its memory.
	WarmUp Duration `json:"warmUp"`
}

// DefaultSwapScoreArgs returns the plugin's defaults.
func DefaultSwapScoreArgs() SwapScoreArgs {
	return SwapScoreArgs{
		TypeMeta:   newTypeMeta("SwapScoreArgs"),
		QOSClasses: []QOSClass{Burstable},
		WarmUp:     Duration{Duration: time.Minute},
	}
}

// Mode selects whether the descheduler plans evictions, and whether it executes them.
type Mode string

// The descheduler's modes.
const (
	Evict    Mode = "Evict"
	DryRun   Mode = "DryRun"
	Disabled Mode = "Disabled"
)

// NeighborScope selects the pods that may be evicted to relieve another pod.
type NeighborScope string

// The values of NeighborScope.
const (
	SameNamespace NeighborScope = "SameNamespace"
	AnyNamespace  NeighborScope = "AnyNamespace"
	NoNeighbors   NeighborScope = "None"
)

// EmptyDirPolicy specifies whether an emptyDir volume protects its pod from eviction.
type EmptyDirPolicy string

// The values of EmptyDirPolicy.
const (
	Protected  EmptyDirPolicy = "Protected"
	Disposable EmptyDirPolicy = "Disposable"
)

// ControllerKind is a kind of controller that replaces a deleted pod on any node.
type ControllerKind struct {
	// Group is the API group, such as apps.kruise.io.
	Group string `json:"group"`
	Kind  string `json:"kind"`
}

// Descheduler is the kind DeschedulerConfiguration.
type Descheduler struct {
	metav1.TypeMeta `json:",inline"`
	Mode            Mode `json:"mode"`
	// Interval is the time between two runs.
	Interval Duration `json:"interval"`
	// NamespaceSelector and PodSelector restrict the pods that may be evicted.
	NamespaceSelector metav1.LabelSelector `json:"namespaceSelector"`
	PodSelector       metav1.LabelSelector `json:"podSelector"`
	// Neighbors restricts the pods that may be evicted when no Thrashing pod can be.
	Neighbors NeighborScope `json:"neighbors"`
	// EmptyDir is the policy for a pod if neither the pod nor its namespace has the annotation swapsched.io/empty-dir.
	EmptyDir EmptyDirPolicy `json:"emptyDir"`
	// StrictProtection disables the exemptions from protection for scratch volumes, host paths and other tools' annotations.
	StrictProtection bool `json:"strictProtection"`
	// ControllerKinds lists the kinds whose pods may be evicted, besides the built-in ones.
	ControllerKinds []ControllerKind `json:"controllerKinds"`
	// MinPodAge is the minimum time between a pod's scheduling and its eviction.
	MinPodAge Duration `json:"minPodAge"`
	// Settle is the delay between an evicted pod's removal and the next eviction from its node.
	Settle Duration `json:"settle"`
	// Observe is how long a Ready replacement is observed before the outcome is set.
	Observe Duration `json:"observe"`
	// ReplacementTimeout is how long a replacement may take to become Ready.
	ReplacementTimeout Duration `json:"replacementTimeout"`
	// Retention is how long a SwapEviction is kept, and so how long it affects back-off.
	Retention Duration `json:"retention"`
	Budgets   Budgets  `json:"budgets"`
	BackOff   BackOff  `json:"backOff"`
	// BreakerPercent is the percentage of persistently Pressured nodes above which the circuit breaker blocks all evictions.
	BreakerPercent int64 `json:"breakerPercent"`
}

// Budgets limit the evictions started within any Period, and those in flight.
type Budgets struct {
	Period   Duration `json:"period"`
	Node     int64    `json:"node"`
	Owner    int64    `json:"owner"`
	Cluster  int64    `json:"cluster"`
	InFlight int64    `json:"inFlight"`
}

// BackOff delays the evictions of an owner's pods after ineffective evictions.
type BackOff struct {
	// Initial is the first delay. Each further ineffective eviction doubles it.
	Initial Duration `json:"initial"`
	// GiveUpAfter is the number of ineffective evictions after which none of the owner's pods is evicted.
	GiveUpAfter int64 `json:"giveUpAfter"`
}

// DefaultDescheduler returns the descheduler's defaults.
func DefaultDescheduler() Descheduler {
	return Descheduler{
		TypeMeta:           newTypeMeta("DeschedulerConfiguration"),
		Mode:               Evict,
		Neighbors:          SameNamespace,
		EmptyDir:           Protected,
		ControllerKinds:    []ControllerKind{},
		Interval:           Duration{Duration: 2 * time.Second},
		MinPodAge:          Duration{Duration: time.Minute},
		Settle:             Duration{Duration: 30 * time.Second},
		Observe:            Duration{Duration: 90 * time.Second},
		ReplacementTimeout: Duration{Duration: 10 * time.Minute},
		Retention:          Duration{Duration: 24 * time.Hour},
		Budgets:            Budgets{Period: Duration{Duration: time.Hour}, Node: 4, Owner: 6, Cluster: 60, InFlight: 5},
		BackOff:            BackOff{Initial: Duration{Duration: 5 * time.Minute}, GiveUpAfter: 3},
		BreakerPercent:     40,
	}
}

func newTypeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: APIVersion, Kind: kind}
}
