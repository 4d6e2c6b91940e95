package read

import (
	"context"
	"fmt"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// connect has the route's provider resolve its credentials, unless some that
// were issued earlier still serve.
func (s *Server) connect(ctx context.Context) (*kube.Client, error) {
	session, credentials := s.session, s.route.Credentials
	if client := session.pool.Issued(s.Key, session.MayWrite); client != nil {
		return client, nil
	}
	via := session.At(s.route.Via)
	access, err := credentials.Resolve(ctx, issuer{View: session.Routes.View(via), server: via})
	if err != nil {
		return nil, err
	}
	client, err := session.pool.Connect(s.route, access)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", credentials, err)
	}
	return client, nil
}

// issuer implements plan.Issuer.
type issuer struct {
	plan.View

	server *Server
}

func (i issuer) MayWrite() bool { return i.server.session.MayWrite }

func (i issuer) Issue(ctx context.Context, object plan.Ref, subresource string, request plan.Body) (*plan.Live, error) {
	return call(ctx, i.server, func(client *kube.Client) (*plan.Live, error) {
		return client.Issue(ctx, object, subresource, request)
	})
}
