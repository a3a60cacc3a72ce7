package client

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

type fakeServer struct{ skew, delay time.Duration }

func (s fakeServer) RoundTrip(*http.Request) (*http.Response, error) {
	date := time.Now().Add(s.skew).UTC().Format(http.TimeFormat)
	time.Sleep(s.delay)
	return &http.Response{Header: http.Header{"Date": {date}}, Body: http.NoBody}, nil
}

func TestServerClock_OffsetFromDateHeader(t *testing.T) {
	for name, tc := range map[string]struct {
		server         fakeServer
		expectedOffset time.Duration
	}{
		"ServerAhead":           {server: fakeServer{skew: 10 * time.Minute}, expectedOffset: 10 * time.Minute},
		"ServerBehind":          {server: fakeServer{skew: -10 * time.Minute}, expectedOffset: -10 * time.Minute},
		"WithinHeaderPrecision": {server: fakeServer{skew: time.Second}},
		"SlowResponse":          {server: fakeServer{delay: time.Minute}},
	} {
		synctest.Test(t, func(t *testing.T) {
			clock := NewServerClock()
			for range 2 {
				response, err := clock.WrapTransport(tc.server).RoundTrip(&http.Request{})
				if err != nil {
					t.Fatal(err)
				}
				response.Body.Close()
				time.Sleep(time.Hour)
				if offset := time.Until(clock.Now()); (offset - tc.expectedOffset).Abs() > time.Second/2 {
					t.Errorf("%s: the offset is %v, expected %v", name, offset, tc.expectedOffset)
				}
			}
		})
	}
}
