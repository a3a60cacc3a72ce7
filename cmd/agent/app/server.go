package app

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/klog/v2"
)

// startServer serves handler in the background until ctx is done. It does nothing if
// address is empty, and serves plain HTTP if tlsConfig is nil.
func startServer(ctx context.Context, address string, handler http.Handler, tlsConfig *tls.Config) error {
	if address == "" {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	if tlsConfig != nil {
		listener = tls.NewListener(listener, tlsConfig)
	}
	server := &http.Server{Handler: handler, ReadTimeout: 30 * time.Second, IdleTimeout: 5 * time.Minute, MaxHeaderBytes: 64 << 10}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() {
		err := server.Serve(listener)
		klog.V(2).InfoS("Stopped serving", "address", address, "cause", err)
	}()
	return nil
}

// newSelfSignedTLSConfig returns a config that generates its certificate lazily,
// at the first handshake, because most agents are never scraped.
func newSelfSignedTLSConfig(hostname string) *tls.Config {
	getCertificate := sync.OnceValues(func() (*tls.Certificate, error) {
		certPEM, keyPEM, err := certutil.GenerateSelfSignedCertKey(hostname, nil, nil)
		if err != nil {
			return nil, err
		}
		certificate, err := tls.X509KeyPair(certPEM, keyPEM)
		return &certificate, err
	})
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return getCertificate() }}
}
