package app

import (
	"errors"
	"testing"

	"k8s.io/component-base/featuregate"
	logsapi "k8s.io/component-base/logs/api/v1"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"
)

func TestSetUpLogging_ContextualLogging(t *testing.T) {
	for _, tc := range []struct {
		verbosity logsapi.VerbosityLevel
		gates     string
		expected  bool
	}{
		{verbosity: 3, expected: false},
		{verbosity: 4, expected: true},
		{verbosity: 0, gates: "ContextualLogging=true", expected: true},
		{verbosity: 4, gates: "ContextualLogging=false", expected: false},
	} {
		c := &command{Options: &options.Options{Logs: logsapi.NewLoggingConfiguration()}}
		c.Logs.Verbosity = tc.verbosity
		gates := featuregate.NewFeatureGate()
		setUpErr := errors.Join(logsapi.AddFeatureGates(gates), gates.Set(tc.gates), c.setUpLogging(gates))
		isEnabled := klog.NewContext(t.Context(), klog.Background()) != t.Context()
		err := errors.Join(setUpErr, logsapi.ResetForTest(gates))
		if err != nil || isEnabled != tc.expected {
			t.Errorf("%+v: got %v, %v", tc, isEnabled, err)
		}
	}
}
