package traces

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// Expectation holds the expected verdicts and node states for a trace. Times are in seconds.
type Expectation struct {
	Story string `json:"story"`
	// Thrashing and LimitBound map a pod's name to the deadline for that verdict.
	Thrashing  map[string]float64 `json:"thrashing,omitempty"`
	LimitBound map[string]float64 `json:"limitBound,omitempty"`
	// AllowedThrashing names the pods for which a Thrashing verdict is optional. It is an error for all unlisted pods.
	AllowedThrashing []string `json:"may,omitempty"`
	// NotBefore and NotAfter bound the time of all Thrashing verdicts. A NotAfter of 0 means no upper bound.
	NotBefore float64 `json:"notBefore,omitempty"`
	NotAfter  float64 `json:"notAfter,omitempty"`
	// Calm and Pressured list times at which the node must have that state.
	Calm      []float64 `json:"calm,omitempty"`
	Pressured []float64 `json:"pressured,omitempty"`
	// WorkingSetMiB maps a pod's name to the memory that its requests read, by construction.
	WorkingSetMiB map[string]v1alpha1.Mebibytes `json:"workingSetMiB,omitempty"`
	// Pods maps a pod's name to its UID.
	Pods map[string]types.UID `json:"pods"`
}

// LoadExpectations returns the expectations by trace name, which is the trace's relative path without the
// extension.
func LoadExpectations() (map[string]Expectation, error) {
	all := map[string]Expectation{}
	for _, prefix := range []string{"", "applications/"} {
		data, err := files.ReadFile(prefix + "expected.json")
		if err != nil {
			return nil, err
		}
		var expectations map[string]Expectation
		err = json.Unmarshal(data, &expectations)
		if err != nil {
			return nil, fmt.Errorf("%sexpected.json: %w", prefix, err)
		}
		for name, expectation := range expectations {
			all[prefix+name] = expectation
		}
	}
	return all, nil
}

// Check returns an error for each expectation in e that the replay output lines does not meet.
func (e Expectation) Check(lines []agent.ReplayLine) error {
	return errors.Join(
		e.CheckVerdicts(lines, 0),
		e.CheckNoFalseThrashing(lines),
		checkStates(lines, v1alpha1.Calm, e.Calm),
		checkStates(lines, v1alpha1.Pressured, e.Pressured))
}

// CheckVerdicts returns an error for each expected verdict that is missing toleranceSeconds after its deadline.
func (e Expectation) CheckVerdicts(lines []agent.ReplayLine, toleranceSeconds float64) (err error) {
	deadlinesByVerdict := map[v1alpha1.Verdict]map[string]float64{v1alpha1.Thrashing: e.Thrashing, v1alpha1.LimitBound: e.LimitBound}
	for verdict, deadlines := range deadlinesByVerdict {
		for name, deadline := range deadlines {
			index := FindVerdict(lines, e.Pods[name], verdict)
			if index < 0 {
				err = errors.Join(err, fmt.Errorf("pod %s is never %s, expected by %v s", name, verdict, deadline))
			} else if lines[index].Seconds > deadline+toleranceSeconds {
				err = errors.Join(err, fmt.Errorf("pod %s is %s from %.1f s, expected by %v s", name, verdict, lines[index].Seconds, deadline))
			}
		}
	}
	return err
}

// FindVerdict returns the index of the first of lines in which the pod with uid has verdict, or -1.
func FindVerdict(lines []agent.ReplayLine, uid types.UID, verdict v1alpha1.Verdict) int {
	return slices.IndexFunc(lines, func(line agent.ReplayLine) bool {
		pod := line.FindPod(uid)
		return pod != nil && pod.Verdict == verdict
	})
}

func checkStates(lines []agent.ReplayLine, state v1alpha1.State, times []float64) (err error) {
	for _, second := range times {
		index := slices.IndexFunc(lines, func(line agent.ReplayLine) bool { return line.Seconds >= second-0.5 })
		if index < 0 || math.Abs(lines[index].Seconds-second) > 2 {
			err = errors.Join(err, fmt.Errorf("there is no frame at %v s", second))
		} else if lines[index].State != state {
			err = errors.Join(err, fmt.Errorf("the node is %s at %v s, expected %s", lines[index].State, second, state))
		}
	}
	return err
}

// CheckNoFalseThrashing returns an error for the first Thrashing verdict on an unexpected pod or at an unexpected time.
func (e Expectation) CheckNoFalseThrashing(lines []agent.ReplayLine) error {
	allowed := map[types.UID]bool{}
	for _, name := range slices.AppendSeq(slices.Clone(e.AllowedThrashing), maps.Keys(e.Thrashing)) {
		allowed[e.Pods[name]] = true
	}
	for _, line := range lines {
		inRange := line.Seconds >= e.NotBefore && (e.NotAfter == 0 || line.Seconds <= e.NotAfter)
		for _, pod := range line.Pods {
			if pod.Verdict == v1alpha1.Thrashing && (!allowed[pod.UID] || !inRange) {
				return fmt.Errorf("pod %s is unexpectedly Thrashing at %.0f s, by rule %s", pod.UID, line.Seconds, pod.Rule)
			}
		}
	}
	return nil
}

// GetPodName returns the key of Pods that has the value uid, or "".
func (e Expectation) GetPodName(uid types.UID) string {
	for name, podUID := range e.Pods {
		if podUID == uid {
			return name
		}
	}
	return ""
}
