package admission

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
)

// SecretName is the Secret, in the controller's namespace, through which the
// replicas share a certificate and a token.
const SecretName = "argo-timeouts-webhook" //nolint:gosec // It is a name, not a credential.

// The Secret's keys, besides tls.crt and tls.key.
const (
	previousKey = "previous.crt"
	tokenKey    = "token"
)

// credentials is how we and the API server know each other.
type credentials struct {
	certificate tls.Certificate
	// bundle has the certificate and the one before it, so that both are trusted
	// while the replicas change over.
	bundle []byte
	// token is the path of the webhook. It stands only in the Secret and in the
	// registration, so a caller who knows it is the API server or an admin.
	token   string
	renewAt time.Time
}

func (s *Server) parse(secret *corev1.Secret) *credentials {
	certificate, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil || certificate.Leaf.VerifyHostname(s.host) != nil || len(secret.Data[tokenKey]) == 0 {
		return nil
	}
	return &credentials{
		certificate: certificate,
		bundle:      slices.Concat(secret.Data[corev1.TLSCertKey], secret.Data[previousKey]),
		token:       string(secret.Data[tokenKey]),
		renewAt:     certificate.Leaf.NotAfter.Add(-s.options.CertificateLifetime / 3),
	}
}

// ensureCredentials reads the Secret, and fills or renews it if that is due.
func (s *Server) ensureCredentials(ctx context.Context) (*credentials, error) {
	secrets := s.client.CoreV1().Secrets(s.options.Namespace)
	secret, err := secrets.Get(ctx, SecretName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		secret, err = secrets.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: SecretName}}, metav1.CreateOptions{})
	}
	if err != nil {
		return nil, err
	}
	if found := s.parse(secret); found != nil && time.Now().Before(found.renewAt) {
		return found, nil
	}
	// The library dates a certificate back by an hour.
	chain, key, err := cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{Host: s.host, MaxAge: time.Hour + s.options.CertificateLifetime})
	if err != nil {
		return nil, err
	}
	token := secret.Data[tokenKey]
	if len(token) == 0 {
		token = []byte(newToken())
	}
	secret.Data = map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key, previousKey: secret.Data[corev1.TLSCertKey], tokenKey: token}
	if secret, err = secrets.Update(ctx, secret, metav1.UpdateOptions{}); err != nil {
		return nil, err
	}
	logrus.Info("Made a new certificate for the webhook")
	return s.parse(secret), nil
}

// newToken is random, and fit for a segment of a webhook's path.
func newToken() string { return strings.ToLower(rand.Text()) }
