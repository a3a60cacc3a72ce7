package agent

import (
	"net/http"
	"time"
)

// livenessTimeout is the maximum age of the latest sample at which /livez succeeds.
// It is long because thrashing also delays the agent.
const livenessTimeout = time.Minute

// NewProbeHandler returns a handler for /livez, which requires a sample within
// livenessTimeout, and /readyz, which also requires that the latest write succeeded.
func (a *Agent) NewProbeHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /livez", newCheckHandler(a.isLive, "no sample within "+livenessTimeout.String()))
	mux.Handle("GET /readyz", newCheckHandler(a.isReady, "the latest report is not published"))
	return mux
}

func (a *Agent) isLive() bool {
	sampledAt := a.sampledAt.Load()
	return sampledAt != nil && time.Since(*sampledAt) < livenessTimeout
}

func (a *Agent) isReady() bool { return a.isLive() && a.lastWriteSucceeded.Load() }

func newCheckHandler(isHealthy func() bool, failureMessage string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if !isHealthy() {
			http.Error(w, failureMessage, http.StatusServiceUnavailable)
		}
	}
}
