package agent_test

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/pkg/apis/config"
)

func TestLiveSource_ShorterIntervalWhileSwapGrows(t *testing.T) {
	frame := findFrameAt(t, "bully", 20*time.Second)
	synctest.Test(t, func(t *testing.T) {
		swapMiB := []int{0, 0, 50, 100, 100, 100}
		start := time.Now()
		var milliseconds []int64
		for _, err := range agent.NewLiveSource(t.Context(), frame, config.DefaultAgent().Thresholds) {
			if err != nil {
				t.Fatal(err)
			}
			milliseconds = append(milliseconds, time.Since(start).Milliseconds())
			if len(milliseconds) > len(swapMiB) {
				break
			}
			frame.Files[kubepodsDir+"/memory.swap.current"] = fmt.Sprintln(swapMiB[len(milliseconds)-1] << 20)
		}
		expected := []int64{0, 1000, 2000, 3000, 3500, 4000, 5000}
		if !slices.Equal(milliseconds, expected) {
			t.Errorf("got samples at %v ms, expected %v", milliseconds, expected)
		}
	})
}
