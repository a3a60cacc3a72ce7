package pressure_test

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"testing"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/internal/agent/collector/cgroup"
	"github.com/swapsched/swapsched/internal/pressure"
	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/traces"
)

type recordedSample struct {
	node *pressure.Node
	pods []pressure.Pod
}

// loadSamples parses a trace once, so that it can be evaluated many times.
func loadSamples(t *testing.T, name string) (samples []recordedSample) {
	t.Helper()
	var reader cgroup.Reader
	for frame, err := range traces.ReadFrames(name) {
		if err != nil {
			t.Fatal(err)
		}
		node, err := reader.ReadNode(frame, frame.At)
		if err != nil {
			t.Fatalf("frame at %v: %v", frame.At, err)
		}
		samples = append(samples, recordedSample{node: node, pods: reader.ReadPods(frame)})
	}
	return samples
}

func evaluateSamples(samples []recordedSample, params pressure.Parameters) (lines []agent.ReplayLine) {
	detector := pressure.NewDetector(params)
	for _, sample := range samples {
		var pods []pressure.Pod
		if detector.NeedsPods(sample.node) {
			pods = sample.pods
		}
		result, err := detector.Evaluate(sample.node, pods)
		if err == nil {
			report := v1alpha1.Report{State: result.State, Pods: result.Pods}
			lines = append(lines, agent.ReplayLine{Seconds: sample.node.At.Seconds(), Report: report})
		}
	}
	return lines
}

// buildVariants returns the default parameters with each field in turn multiplied by 0.75 and by 1.25.
func buildVariants(t *testing.T) map[string]pressure.Parameters {
	variants := map[string]pressure.Parameters{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[pressure.Parameters]()) {
		if field.Anonymous {
			continue
		}
		for _, factor := range []float64{0.75, 1.25} {
			params := pressure.DefaultParameters(config.DefaultAgent().Thresholds)
			scaleValue(t, reflect.ValueOf(&params).Elem().FieldByIndex(field.Index), factor)
			variants[fmt.Sprintf("%s × %v", field.Name, factor)] = params
		}
	}
	return variants
}

// scaleValue rounds an integer away from its original value, so that it always changes.
func scaleValue(t *testing.T, value reflect.Value, factor float64) {
	switch {
	case value.IsZero():
		t.Fatalf("a parameter of type %v has no default", value.Type())
	case value.CanFloat():
		value.SetFloat(value.Float() * factor)
	case value.CanInt() && factor < 1:
		value.SetInt(int64(math.Floor(float64(value.Int()) * factor)))
	case value.CanInt():
		value.SetInt(int64(math.Ceil(float64(value.Int()) * factor)))
	default:
		scaleValue(t, value.Field(0), factor)
	}
}

// No parameter is tuned to the traces: with any one changed by 25%, no pod is wrongly
// Thrashing, and every expected verdict is still given, though possibly after its deadline.
func TestDetector_ParameterSensitivity(t *testing.T) {
	expectations, err := traces.LoadExpectations()
	if err != nil {
		t.Fatal(err)
	}
	variants := buildVariants(t)
	for name, expectation := range expectations {
		t.Run(name, func(t *testing.T) {
			samples := loadSamples(t, name)
			for variant, params := range variants {
				lines := evaluateSamples(samples, params)
				err := errors.Join(expectation.CheckNoFalseThrashing(lines), expectation.CheckVerdicts(lines, math.Inf(1)))
				if err != nil {
					t.Errorf("%s: %v", variant, err)
				}
			}
		})
	}
}
