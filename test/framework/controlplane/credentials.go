package controlplane

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"os"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// The IP addresses at which a pod in a lab guest reaches the kubernetes Service and its node.
const (
	ServiceIP = "10.0.2.97"
	NodeIP    = "10.0.2.15"
)

// CertFile returns the path of the cluster's only certificate, which is the CA, serving and admin client certificate.
func (c *ControlPlane) CertFile() string { return c.GetPath("cluster.crt") }

// KeyFile returns the path of CertFile's private key, which is also the ServiceAccount token signing key.
func (c *ControlPlane) KeyFile() string { return c.GetPath("cluster.key") }

// writeCertificate generates a self-signed certificate and its key, writes them to CertFile and KeyFile, and sets them in config.
func (c *ControlPlane) writeCertificate(config *rest.Config) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1), net.ParseIP(ServiceIP), net.ParseIP(NodeIP)},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	certPEM, certErr := certutil.EncodeCertificates(&x509.Certificate{Raw: der})
	keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	if err := errors.Join(certErr, keyErr); err != nil {
		return err
	}
	config.CAData = certPEM
	config.CertData = certPEM
	config.KeyData = keyPEM
	if err := os.WriteFile(c.CertFile(), certPEM, 0o600); err != nil {
		return err
	}
	return os.WriteFile(c.KeyFile(), keyPEM, 0o600)
}

// WriteKubeconfig writes the server address and credentials of config to a kubeconfig file at path.
func WriteKubeconfig(path string, config *rest.Config) error {
	authInfo := &clientcmdapi.AuthInfo{
		Impersonate:           config.Impersonate.UserName,
		Token:                 config.BearerToken,
		ClientCertificateData: config.CertData,
		ClientKeyData:         config.KeyData,
	}
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"local": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"local": authInfo},
		Contexts:       map[string]*clientcmdapi.Context{"local": {Cluster: "local", AuthInfo: "local"}},
		CurrentContext: "local",
	}, path)
}

// NewServiceAccountConfig returns a config with a token of the ServiceAccount namespace/account.
// If pod is not nil, the token is bound to pod, and so includes its node name.
func (c *ControlPlane) NewServiceAccountConfig(ctx context.Context, namespace, account string, pod *corev1.Pod) (*rest.Config, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 3600))}}
	if pod != nil {
		request.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}
	}
	token, err := c.Kube.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, account, request, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	config := rest.AnonymousClientConfig(c.Config)
	config.BearerToken = token.Status.Token
	return config, nil
}
