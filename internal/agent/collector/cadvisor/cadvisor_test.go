package cadvisor

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"

	"github.com/swapsched/swapsched/internal/agent/collector/cgroup"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

func TestClient_SendsTokenOnlyToTrustedKubelet(t *testing.T) {
	var port int
	var authorizationHeaders []string
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/metrics/cadvisor" {
			authorizationHeaders = append(authorizationHeaders, request.Header.Get("Authorization"))
			return
		}
		fmt.Fprintf(w, `{"status": {
			"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
			"daemonEndpoints": {"kubeletEndpoint": {"Port": %d}}}}`, port)
	}))
	defer server.Close()
	untrustedServer := httptest.NewUnstartedServer(server.Config.Handler)
	cert, key, certErr := certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	pair, pairErr := tls.X509KeyPair(cert, key)
	caData, err := certutil.EncodeCertificates(server.Certificate())
	if err := errors.Join(certErr, pairErr, err); err != nil {
		t.Fatal(err)
	}
	untrustedServer.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	untrustedServer.StartTLS()
	defer untrustedServer.Close()

	scrapeKubelet := func(kubelet *httptest.Server) error {
		port = kubelet.Listener.Addr().(*net.TCPAddr).Port
		config := &rest.Config{Host: server.URL, BearerToken: "secret", TLSClientConfig: rest.TLSClientConfig{CAData: caData}}
		client, err := NewClient(config, "node")
		if err == nil {
			_, err = client.ScrapeMetrics(t.Context())
		}
		return err
	}
	scrapeErr, _ := errors.AsType[*cgroup.Error](scrapeKubelet(untrustedServer))
	if scrapeErr == nil || scrapeErr.Reason != v1alpha1.ReasonKubeletUntrusted || len(authorizationHeaders) > 0 {
		t.Errorf("untrusted kubelet: got error %v and headers %q, expected KubeletUntrusted and no request", scrapeErr, authorizationHeaders)
	}
	err = scrapeKubelet(server)
	if err != nil || len(authorizationHeaders) != 1 || authorizationHeaders[0] != "Bearer secret" {
		t.Errorf("trusted kubelet: got error %v and headers %q, expected one request with the bearer token", err, authorizationHeaders)
	}
}

// For any metrics text, the sample's memory sizes are within the bounds of the CRD's schema.
func FuzzBuildSample(f *testing.F) {
	var seed strings.Builder
	for name, family := range metricFamilies {
		fmt.Fprintf(&seed, "# TYPE %s gauge\n", name)
		for _, id := range []string{"", "/", "/kubepods", "/kubepods/pod00000000-0000-4000-8000-000000000001"} {
			fmt.Fprintf(&seed, "%s{id=%q} %d 1000\n", name, id, int(family.field+1)<<24)
		}
	}
	parseSample := func(text string) (*Sample, error) {
		scrape, err := ParseMetrics(strings.NewReader(text), expfmt.NewFormat(expfmt.TypeTextPlain))
		if err != nil {
			return nil, err
		}
		return new(Sampler).BuildSample(scrape, time.Time{})
	}
	seedSample, err := parseSample(seed.String())
	if err != nil || len(seedSample.Pods) != 1 {
		f.Fatalf("seed: got %+v and error %v, expected a sample with one pod", seedSample, err)
	}
	f.Add(seed.String())
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parseSample(text)
		if err != nil {
			return
		}
		memory := got.Node.Memory
		consistent := memory.TotalMiB > 0 && memory.FreeMiB <= memory.TotalMiB && memory.SwapFreeMiB <= memory.SwapTotalMiB
		negative := min(memory.FreeMiB, memory.SwapFreeMiB, memory.SwapUsedMiB) < 0
		if !consistent || negative || max(memory.TotalMiB, memory.SwapUsedMiB) > v1alpha1.ToMebibytes(maxValue) {
			t.Errorf("got %+v, expected sizes from 0 to 1 PiB, and no free size above its total", memory)
		}
	})
}
