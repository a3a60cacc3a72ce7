package app

import (
	"context"
	"crypto/sha256"
	"net/http"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
)

const (
	metricsPath = "/metrics"

	// allowedTokenTTL is long because each cache miss, on every node, is a request to the API server.
	allowedTokenTTL       = 10 * time.Minute
	allowedTokenCacheSize = 64

	// reviewQPS and reviewBurst limit the rate of access reviews.
	reviewQPS   = 1
	reviewBurst = 5
)

// metricsAuthorizer passes a request to next if its bearer token is authorized to get metricsPath.
// It sends a SelfSubjectAccessReview with that token, so the agent needs no RBAC permission for it.
// The delegating authorizer of k8s.io/apiserver would double the agent's memory usage.
type metricsAuthorizer struct {
	next          http.Handler
	reviewClient  rest.Interface
	reviewLimiter flowcontrol.RateLimiter
	// allowedTokens is keyed by the SHA-256 hash of the token.
	allowedTokens *cache.LRUExpireCache
}

func newMetricsAuthorizer(config *rest.Config, next http.Handler) (*metricsAuthorizer, error) {
	scheme := runtime.NewScheme()
	if err := authorizationv1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config = rest.AnonymousClientConfig(config)
	config.APIPath = "/apis"
	config.GroupVersion = &authorizationv1.SchemeGroupVersion
	config.QPS = -1 // reviewLimiter replaces the client's rate limiter.
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	reviewClient, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	return &metricsAuthorizer{
		next:          next,
		reviewClient:  reviewClient,
		reviewLimiter: flowcontrol.NewTokenBucketRateLimiter(reviewQPS, reviewBurst),
		allowedTokens: cache.NewLRUExpireCache(allowedTokenCacheSize),
	}, nil
}

func (a *metricsAuthorizer) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	statusCode := a.authorizeRequest(request)
	if statusCode != http.StatusOK {
		http.Error(w, http.StatusText(statusCode), statusCode)
		return
	}
	a.next.ServeHTTP(w, request)
}

// authorizeRequest returns http.StatusOK if the request is authorized, or else the status code of the error response.
func (a *metricsAuthorizer) authorizeRequest(request *http.Request) int {
	if request.URL.Path != metricsPath {
		return http.StatusNotFound
	}
	token, hasToken := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer ")
	if !hasToken {
		return http.StatusUnauthorized
	}
	tokenHash := sha256.Sum256([]byte(token))
	_, cached := a.allowedTokens.Get(tokenHash)
	if cached {
		return http.StatusOK
	}
	accepted := a.reviewLimiter.TryAccept()
	if !accepted {
		return http.StatusTooManyRequests
	}
	statusCode := a.reviewAccess(request.Context(), token)
	if statusCode == http.StatusOK {
		a.allowedTokens.Add(tokenHash, struct{}{}, allowedTokenTTL)
	}
	return statusCode
}

// reviewAccess creates a SelfSubjectAccessReview with token, and returns its result as an HTTP status code.
func (a *metricsAuthorizer) reviewAccess(ctx context.Context, token string) int {
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: "get", Path: metricsPath}
	err := a.reviewClient.Post().
		Resource("selfsubjectaccessreviews").
		SetHeader("Authorization", "Bearer "+token).
		Body(review).
		Do(ctx).
		Into(review)
	switch {
	case apierrors.IsUnauthorized(err):
		return http.StatusUnauthorized
	case err != nil && !apierrors.IsForbidden(err):
		return http.StatusServiceUnavailable
	case !review.Status.Allowed:
		return http.StatusForbidden
	}
	return http.StatusOK
}
