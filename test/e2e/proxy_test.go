package e2e

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"

	"k8s.io/client-go/rest"
)

// startAPIProxy starts a reverse proxy of the API server that serves nodes/proxy itself, and returns its --server flag.
// kube-apiserver refuses to proxy to the loopback address, on which the lab's kubelets listen.
func (c cluster) startAPIProxy() string {
	transport, err := rest.TransportFor(c.Admin.Config)
	c.Must(err)
	apiServerURL, err := url.Parse(c.Admin.Config.Host)
	c.Must(err)
	rewriteToAPIServer := func(request *httputil.ProxyRequest) { request.SetURL(apiServerURL) }
	rewriteToKubelet := func(request *httputil.ProxyRequest) {
		port := c.getNode(request.In.PathValue("node")).Status.DaemonEndpoints.KubeletEndpoint.Port
		request.Out.URL.Scheme = "https"
		request.Out.URL.Host = fmt.Sprint("127.0.0.1:", port)
		request.Out.URL.Path = "/" + request.In.PathValue("path")
	}
	mux := http.NewServeMux()
	mux.Handle("/", &httputil.ReverseProxy{Transport: transport, Rewrite: rewriteToAPIServer})
	mux.Handle("/api/v1/nodes/{node}/proxy/{path...}", &httputil.ReverseProxy{Transport: transport, Rewrite: rewriteToKubelet})

	// The proxy forwards requests with admin credentials, so it requires the admin's client certificate.
	tlsConfig, err := rest.TLSConfigFor(c.Admin.Config)
	c.Must(err)
	certificate, err := tls.X509KeyPair(c.Admin.Config.CertData, c.Admin.Config.KeyData)
	c.Must(err)
	tlsConfig.Certificates = []tls.Certificate{certificate}
	tlsConfig.ClientCAs = tlsConfig.RootCAs
	tlsConfig.ClientAuth = tls.RequireAndVerifyClientCert
	server := httptest.NewUnstartedServer(mux)
	server.TLS = tlsConfig
	server.StartTLS()
	c.Cleanup(server.Close)
	return "--server=" + server.URL
}
