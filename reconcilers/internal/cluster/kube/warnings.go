package kube

import (
	"context"
	"net/http"

	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A Warning is what a server says in a Warning header, such as that an API is
// deprecated or that a Pod would violate Pod Security.
type Warning struct {
	Kind plan.Kind
	// Name is empty for a list.
	Name Name
	// OfWrite is set if the server had been sent the object, so that Text may quote it.
	OfWrite bool
	Text    string
}

type warningKey struct{}

// OnWarning returns a context under which each warning is reported, concurrently.
func OnWarning(ctx context.Context, warned func(Warning)) context.Context {
	return context.WithValue(ctx, warningKey{}, warned)
}

// miscellaneous is the one code that Kubernetes uses. The others are HTTP caches'.
const miscellaneous = 299

func reportWarnings(ctx context.Context, r request, header http.Header) {
	if len(header["Warning"]) == 0 {
		return
	}
	warned, ok := ctx.Value(warningKey{}).(func(Warning))
	if !ok {
		return
	}
	// kubectl skips a malformed header too.
	warnings, _ := utilnet.ParseWarningHeaders(header["Warning"])
	for _, warning := range warnings {
		if warning.Code == miscellaneous && warning.Text != "" {
			warned(Warning{Kind: r.about.kind, Name: r.about.name, OfWrite: r.method != http.MethodGet, Text: warning.Text})
		}
	}
}
