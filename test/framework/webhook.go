package framework

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/test/framework/objects"
)

// Each webhook denies requests for an object named probeName with probeMessage. AddWebhook polls for that denial.
const (
	probeName    = "webhook-probe"
	probeMessage = "the webhook is registered"
)

// Review is a webhook's response. The zero value allows the request.
type Review struct {
	Denial    *metav1.Status
	JSONPatch string
}

// ReviewFunc handles an admission request.
type ReviewFunc func(context.Context, *admissionv1.AdmissionRequest) Review

// AddWebhook registers a mutating webhook for the creation of resource, which is "pods" or "pods/eviction".
func (f Framework) AddWebhook(resource string, review ReviewFunc) {
	f.Helper()
	server := httptest.NewTLSServer(f.newWebhookHandler(review))
	f.Cleanup(server.Close)
	name := strings.ReplaceAll(resource, "/", "-")
	webhook := registrationv1.MutatingWebhook{
		Name:                    name + ".example.com",
		AdmissionReviewVersions: []string{"v1"},
		TimeoutSeconds:          new(int32(30)),
		SideEffects:             new(registrationv1.SideEffectClassNoneOnDryRun),
		ClientConfig: registrationv1.WebhookClientConfig{
			URL:      &server.URL,
			CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		},
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create},
			Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{resource}},
		}},
	}
	f.Create(&registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Webhooks:   []registrationv1.MutatingWebhook{webhook},
	})
	f.WaitUntil("the webhook to be registered", func() error {
		err := f.probeWebhook(resource)
		return ErrorUnless(err != nil && strings.Contains(err.Error(), probeMessage), "the probe's error is %v, expected %q", err, probeMessage)
	})
}

func (f Framework) probeWebhook(resource string) error {
	probe := objects.NewPod(probeName, "1Mi")
	pods := f.Admin.Kube.CoreV1().Pods(probe.Namespace)
	if resource == "pods/eviction" {
		return pods.EvictV1(f.Context(), &policyv1.Eviction{ObjectMeta: objects.NewObjectMeta(probe)})
	}
	_, err := pods.Create(f.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}

func (f Framework) newWebhookHandler(review ReviewFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var admissionReview admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&admissionReview); err != nil {
			f.Errorf("cannot decode the AdmissionReview: %v", err)
			return
		}
		result := Review{Denial: &metav1.Status{Message: probeMessage}}
		if admissionReview.Request.Name != probeName {
			result = review(r.Context(), admissionReview.Request)
		}
		admissionReview.Response = &admissionv1.AdmissionResponse{
			UID:     admissionReview.Request.UID,
			Allowed: result.Denial == nil,
			Result:  result.Denial,
		}
		if result.JSONPatch != "" {
			admissionReview.Response.Patch = []byte(result.JSONPatch)
			admissionReview.Response.PatchType = new(admissionv1.PatchTypeJSONPatch)
		}
		_ = json.NewEncoder(w).Encode(admissionReview) // Encode fails only if the API server has closed the connection.
	}
}

// AddEvictionWebhook registers a webhook that calls review for every Eviction. A non-nil Status denies the Eviction.
func (f Framework) AddEvictionWebhook(review func(context.Context, *policyv1.Eviction) *metav1.Status) {
	f.Helper()
	f.AddWebhook("pods/eviction", func(ctx context.Context, request *admissionv1.AdmissionRequest) Review {
		var eviction policyv1.Eviction
		if err := json.Unmarshal(request.Object.Raw, &eviction); err != nil {
			f.Errorf("cannot decode the Eviction: %v", err)
			return Review{Denial: &metav1.Status{Message: err.Error()}}
		}
		return Review{Denial: review(ctx, &eviction)}
	})
}
