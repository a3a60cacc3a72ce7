package app

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	clocktesting "k8s.io/utils/clock/testing"
)

const metricsBody = "metric 1\n"

// authorizerFixture is a metricsAuthorizer with a fake clock and a fake API server.
type authorizerFixture struct {
	t           *testing.T
	authorizer  *metricsAuthorizer
	clock       *clocktesting.FakeClock
	reviewCount atomic.Int32
}

func newAuthorizerFixture(t *testing.T) *authorizerFixture {
	f := &authorizerFixture{t: t, clock: clocktesting.NewFakeClock(time.Now())}
	apiServer := httptest.NewServer(http.HandlerFunc(f.serveReview))
	t.Cleanup(apiServer.Close)
	next := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, metricsBody) })
	authorizer, err := newMetricsAuthorizer(&rest.Config{Host: apiServer.URL, BearerToken: "agent"}, next)
	if err != nil {
		t.Fatal(err)
	}
	authorizer.reviewLimiter = flowcontrol.NewTokenBucketRateLimiterWithClock(reviewQPS, reviewBurst, f.clock)
	authorizer.allowedTokens = cache.NewLRUExpireCacheWithClock(allowedTokenCacheSize, f.clock)
	f.authorizer = authorizer
	return f
}

// serveReview responds to a SelfSubjectAccessReview. The bearer token selects the response.
func (f *authorizerFixture) serveReview(w http.ResponseWriter, request *http.Request) {
	f.reviewCount.Add(1)
	const expectedPath = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
	if request.URL.Path != expectedPath {
		f.t.Errorf("got a request for %s, expected %s", request.URL.Path, expectedPath)
	}
	var review authorizationv1.SelfSubjectAccessReview
	err := json.NewDecoder(request.Body).Decode(&review)
	attributes := review.Spec.NonResourceAttributes
	if err != nil || attributes == nil || attributes.Verb != "get" || attributes.Path != "/metrics" {
		f.t.Errorf("got attributes %+v and error %v, expected get /metrics", attributes, err)
	}
	token := strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")
	errorCodes := map[string]int{
		"invalid":          http.StatusUnauthorized,
		"review-forbidden": http.StatusForbidden,
		"server-error":     http.StatusInternalServerError,
	}
	if errorCodes[token] != 0 {
		w.WriteHeader(errorCodes[token])
		return
	}
	review.Status.Allowed = token == "allowed" || token == "agent"
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

// assertResponse sends a request, and checks its status code and that only a 200 response contains metrics.
func (f *authorizerFixture) assertResponse(path, authorization string, expectedCode int) {
	f.t.Helper()
	request := httptest.NewRequestWithContext(f.t.Context(), http.MethodGet, path, nil)
	request.Header.Set("Authorization", authorization)
	response := httptest.NewRecorder()
	f.authorizer.ServeHTTP(response, request)
	hasMetrics := strings.Contains(response.Body.String(), metricsBody)
	if response.Code != expectedCode || hasMetrics != (expectedCode == http.StatusOK) {
		f.t.Errorf("%s with %q: got status %d and body %q, expected status %d", path, authorization, response.Code, response.Body, expectedCode)
	}
}

func (f *authorizerFixture) assertReviewCount(expected int32) {
	f.t.Helper()
	actual := f.reviewCount.Load()
	if actual != expected {
		f.t.Errorf("got %d access reviews, expected %d", actual, expected)
	}
}

func TestMetricsAuthorizer_StatusCode(t *testing.T) {
	for name, tc := range map[string]struct {
		path            string
		authorization   string
		expectedCode    int
		expectedReviews int32
	}{
		"AllowedToken":    {path: "/metrics", authorization: "Bearer allowed", expectedCode: 200, expectedReviews: 1},
		"DeniedToken":     {path: "/metrics", authorization: "Bearer denied", expectedCode: 403, expectedReviews: 1},
		"InvalidToken":    {path: "/metrics", authorization: "Bearer invalid", expectedCode: 401, expectedReviews: 1},
		"ReviewForbidden": {path: "/metrics", authorization: "Bearer review-forbidden", expectedCode: 403, expectedReviews: 1},
		"APIServerError":  {path: "/metrics", authorization: "Bearer server-error", expectedCode: 503, expectedReviews: 1},
		"EmptyToken":      {path: "/metrics", authorization: "Bearer ", expectedCode: 403, expectedReviews: 1},
		"NoHeader":        {path: "/metrics", expectedCode: 401},
		"BasicScheme":     {path: "/metrics", authorization: "Basic allowed", expectedCode: 401},
		"OtherPath":       {path: "/other", authorization: "Bearer allowed", expectedCode: 404},
	} {
		t.Run(name, func(t *testing.T) {
			f := newAuthorizerFixture(t)
			f.assertResponse(tc.path, tc.authorization, tc.expectedCode)
			f.assertReviewCount(tc.expectedReviews)
		})
	}
}

func TestMetricsAuthorizer_CachesAllowedTokenUntilTTL(t *testing.T) {
	f := newAuthorizerFixture(t)
	f.assertResponse(metricsPath, "Bearer allowed", http.StatusOK)
	f.clock.Step(allowedTokenTTL - time.Second)
	f.assertResponse(metricsPath, "Bearer allowed", http.StatusOK)
	f.assertReviewCount(1)
	f.clock.Step(2 * time.Second)
	f.assertResponse(metricsPath, "Bearer allowed", http.StatusOK)
	f.assertReviewCount(2)
}

func TestMetricsAuthorizer_RateLimitsUncachedTokens(t *testing.T) {
	f := newAuthorizerFixture(t)
	f.assertResponse(metricsPath, "Bearer allowed", http.StatusOK)
	for range reviewBurst - 1 {
		f.assertResponse(metricsPath, "Bearer denied", http.StatusForbidden)
	}
	f.assertResponse(metricsPath, "Bearer denied", http.StatusTooManyRequests)
	f.assertResponse(metricsPath, "Bearer allowed", http.StatusOK)
	f.assertReviewCount(reviewBurst)
	f.clock.Step(time.Second)
	f.assertResponse(metricsPath, "Bearer denied", http.StatusForbidden)
}
