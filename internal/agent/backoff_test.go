package agent

import (
	"testing"
	"time"
)

func TestWriteBackoff_DoublesUpToCap(t *testing.T) {
	backoff := newWriteBackoff()
	for i, seconds := range []int{1, 2, 4, 8, 16, 16, 16, 16} {
		minDelay := time.Duration(seconds) * time.Second
		maxDelay := minDelay * 3 / 2
		delay := backoff.Step()
		if delay < minDelay || delay > maxDelay {
			t.Errorf("step %d: got %v, expected %v to %v", i, delay, minDelay, maxDelay)
		}
	}
}
