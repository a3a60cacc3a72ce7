// Package cadvisor reads samples from a kubelet's /metrics/cadvisor, for
// clusters that allow no host mounts.
package cadvisor

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/common/expfmt"
	"k8s.io/client-go/rest"

	"github.com/swapsched/swapsched/internal/agent/collector/cgroup"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

const (
	// scrapeTimeout applies to each request. Two timeouts plus the scrape interval are below the agent's liveness
	// timeout.
	scrapeTimeout = 15 * time.Second
	// maxResponseBytes is about 10 times the response size for 250 pods.
	maxResponseBytes = 128 << 20
)

// Client scrapes one node's kubelet, whose serving certificate must be signed by the cluster's CA.
type Client struct {
	httpClient *http.Client
	nodeURL    string
	scrapeURL  string
}

// NewClient returns a client that uses the credentials in config for both the API server and the kubelet.
func NewClient(config *rest.Config, nodeName string) (*Client, error) {
	if config.Insecure {
		return nil, errors.New("the kubelet source requires TLS verification, but the kubeconfig sets insecure-skip-tls-verify")
	}
	serverURL, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.Timeout = scrapeTimeout
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	return &Client{httpClient: httpClient, nodeURL: serverURL.JoinPath("api/v1/nodes", nodeName).String()}, nil
}

// ScrapeMetrics returns the kubelet's cAdvisor metrics. Any error is a *cgroup.Error.
func (c *Client) ScrapeMetrics(ctx context.Context) (*Scrape, error) {
	scrape, err := c.fetchMetrics(ctx)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		err = fmt.Errorf("set serverTLSBootstrap: true in the kubelet's config, and approve its CertificateSigningRequest: %w", err)
		return nil, &cgroup.Error{Reason: v1alpha1.ReasonKubeletUntrusted, Err: err}
	}
	if err != nil {
		return nil, &cgroup.Error{Reason: v1alpha1.ReasonKubeletUnreachable, Err: err}
	}
	return scrape, nil
}

func (c *Client) fetchMetrics(ctx context.Context) (*Scrape, error) {
	if c.scrapeURL == "" {
		scrapeURL, err := c.resolveScrapeURL(ctx)
		if err != nil {
			return nil, err
		}
		c.scrapeURL = scrapeURL
	}
	// Delimited protobuf is decoded one metric family at a time, so the full response is never in memory.
	response, err := c.sendRequest(ctx, c.scrapeURL, string(expfmt.NewFormat(expfmt.TypeProtoDelim)))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return ParseMetrics(http.MaxBytesReader(nil, response.Body, maxResponseBytes), expfmt.ResponseFormat(response.Header))
}

// resolveScrapeURL returns the URL of /metrics/cadvisor, from the Node's InternalIP address and kubelet port.
func (c *Client) resolveScrapeURL(ctx context.Context) (string, error) {
	response, err := c.sendRequest(ctx, c.nodeURL, "application/json")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	// Using corev1.Node would link the whole core API, and increase the agent's memory usage.
	type nodeAddress struct{ Type, Address string }
	var node struct {
		Status struct {
			Addresses       []nodeAddress
			DaemonEndpoints struct{ KubeletEndpoint struct{ Port int } }
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&node); err != nil {
		return "", err
	}
	index := slices.IndexFunc(node.Status.Addresses, func(address nodeAddress) bool { return address.Type == "InternalIP" })
	port := node.Status.DaemonEndpoints.KubeletEndpoint.Port
	if index < 0 || port == 0 {
		return "", errors.New("the Node has no InternalIP in status.addresses, or no port in status.daemonEndpoints.kubeletEndpoint")
	}
	return "https://" + net.JoinHostPort(node.Status.Addresses[index].Address, fmt.Sprint(port)) + "/metrics/cadvisor", nil
}

// sendRequest sends a GET request, and returns an error for any status but 200. The caller closes the response body.
func (c *Client) sendRequest(ctx context.Context, url, acceptHeader string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", acceptHeader)
	response, err := c.httpClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		body, _ := io.ReadAll(io.LimitReader(response.Body, 200))
		return nil, fmt.Errorf("GET %s returned %s: %q", url, response.Status, body)
	}
	return response, nil
}
