package eviction

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/swapsched/swapsched/test/framework/objects"
)

func TestEvictFunc_PostsOnceWithUIDPrecondition(t *testing.T) {
	type request struct {
		URI           string
		DeleteOptions *metav1.DeleteOptions
	}
	const path = "/api/v1/namespaces/default/pods/web-0/eviction"
	for _, tc := range []struct {
		name        string
		dryRun      []string
		expectedURI string
	}{
		{name: "Eviction", expectedURI: path},
		{name: "DryRun", dryRun: []string{metav1.DryRunAll}, expectedURI: path + "?dryRun=All"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			// The capacity exceeds the 10 retries that client-go sends by default.
			requests := make(chan request, 20)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				var body policyv1.Eviction
				if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
					t.Errorf("decoding the request body: %v", err)
				}
				requests <- request{URI: r.RequestURI, DeleteOptions: body.DeleteOptions}
				w.Header().Set("Retry-After", "0")
				w.WriteHeader(http.StatusTooManyRequests)
			}))
			defer server.Close()
			kube := kubernetes.NewForConfigOrDie(&rest.Config{
				Host:          server.URL,
				ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON},
			})
			pod := objects.NewPod("web-0", "1Mi")
			pod.UID = "uid"

			err := NewEvictFunc(kube)(t.Context(), pod, tc.dryRun)
			if !apierrors.IsTooManyRequests(err) || len(requests) != 1 {
				t.Fatalf("the error is %v after %d requests, expected status 429 after 1", err, len(requests))
			}
			expected := request{
				URI:           tc.expectedURI,
				DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions("uid"), DryRun: tc.dryRun},
			}
			if diff := cmp.Diff(expected, <-requests); diff != "" {
				t.Errorf("request (-expected +actual):\n%s", diff)
			}
		})
	}
}
