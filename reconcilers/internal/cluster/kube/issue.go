package kube

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Issue posts a request for a credential to a subresource, and returns the answer.
func (c *Client) Issue(ctx context.Context, object plan.Ref, subresource string, body plan.Body) (*plan.Live, error) {
	path, err := objectPath(object.Kind, Name{Namespace: object.Namespace, Name: object.Name})
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	response, err := c.do(ctx, request{method: http.MethodPost, path: path + "/" + subresource, contentType: "application/json", body: encoded})
	if err != nil {
		return nil, err
	}
	var answer plan.Body
	if json.Unmarshal(response, &answer) != nil {
		// The parser's error may quote the credential.
		return nil, errors.New("the answer is not a JSON object")
	}
	return plan.NewLive(answer), nil
}
