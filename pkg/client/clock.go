package client

import (
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// maxClockError is the largest difference from a Date header that leaves the offset unchanged.
	// The header has whole seconds, and its response can take maxRoundTrip to arrive.
	maxClockError = 2 * time.Second
	// maxRoundTrip is the request latency at or above which the response's Date header is ignored.
	maxRoundTrip = time.Second
)

// ServerClock tracks the API server's clock, which sets all timestamps in managedFields and object
// metadata. It does not depend on the accuracy of any other machine's clock.
type ServerClock struct {
	start  time.Time
	offset atomic.Int64
}

// NewServerClock returns a clock that starts at the local time.
func NewServerClock() *ServerClock { return &ServerClock{start: time.Now()} }

// Now advances monotonically between responses, even if the local wall clock is set.
func (c *ServerClock) Now() time.Time {
	return c.getLocalTime().Add(time.Duration(c.offset.Load()))
}

// getLocalTime returns start plus the monotonic time since then.
func (c *ServerClock) getLocalTime() time.Time {
	return c.start.Round(0).Add(time.Since(c.start))
}

// WrapTransport returns a transport that updates the clock from the Date header of each response.
func (c *ServerClock) WrapTransport(next http.RoundTripper) http.RoundTripper {
	return &dateHeaderReader{next: next, clock: c}
}

type dateHeaderReader struct {
	next  http.RoundTripper
	clock *ServerClock
}

func (r *dateHeaderReader) RoundTrip(request *http.Request) (*http.Response, error) {
	sentAt := time.Now()
	response, err := r.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	date, err := http.ParseTime(response.Header.Get("Date"))
	// The header is truncated to seconds, so the middle of that second is the best estimate.
	serverTime := date.Add(time.Second / 2)
	if err == nil && time.Since(sentAt) < maxRoundTrip && serverTime.Sub(r.clock.Now()).Abs() > maxClockError {
		r.clock.offset.Store(int64(serverTime.Sub(r.clock.getLocalTime())))
	}
	return response, nil
}
