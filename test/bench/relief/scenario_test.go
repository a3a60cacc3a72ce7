package relief

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestNewScenario_DeterminedBySeed(t *testing.T) {
	for _, name := range scenarioNames {
		t.Run(name, func(t *testing.T) {
			first := newScenario(name, 1, false)
			if diff := cmp.Diff(first, newScenario(name, 1, false)); diff != "" {
				t.Errorf("two scenarios with seed 1 differ (-first +second):\n%s", diff)
			}
			if cmp.Equal(first.Services, newScenario(name, 2, false).Services) {
				t.Errorf("seeds 1 and 2 both have the Services %+v, expected different values", first.Services)
			}
		})
	}
}
