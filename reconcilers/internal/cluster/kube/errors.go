package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube/protobuf"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A ServerError is a failure of the server as a whole, and of no one object.
type ServerError struct {
	Err error
	// Unreachable is set if there was no answer, as opposed to no way in.
	Unreachable bool
}

func (e *ServerError) Error() string { return e.Err.Error() }
func (e *ServerError) Unwrap() error { return e.Err }

func (c *Client) unreachable(cause error) *ServerError {
	// The URL of the request would make one failure look like many.
	if urlError, ok := errors.AsType[*url.Error](cause); ok {
		cause = urlError.Err
	}
	address := c.urls[c.current.Load()]
	if parsed, err := url.Parse(address); err == nil {
		address = parsed.Host
	}
	return &ServerError{Err: fmt.Errorf("cannot reach %s: %w", address, cause), Unreachable: true}
}

// notFromServer is the error for an answer that the API server did not give. To
// apierrors it is a 502, which says nothing of the object or of whether a write
// arrived. It never quotes the answer, since a proxy's page may echo the request.
func notFromServer(why string) error {
	message := "the answer is not the API server's, and may be a proxy's: " + why
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: http.StatusBadGateway, Message: message}}
}

// errDoubtful404 is a 404 that only discovery can bear out.
var errDoubtful404 = notFromServer("it is 404, but the server does not confirm that it lacks this API")

// readError makes one failure of the whole server out of a proxy that has lost
// it, and so answers 404 for everything.
func (c *Client) readError(kind plan.Kind, err error) error {
	if err == nil || !isBuiltin(kind) {
		return err
	}
	if errors.Is(err, plan.ErrNoAPI) || errors.Is(err, errDoubtful404) {
		return c.unreachable(errors.New("it answers 404 for a kind that every API server has"))
	}
	return err
}

func isBuiltin(kind plan.Kind) bool {
	_, builtin := plan.BuiltinKind(kind.APIVersion, kind.Name)
	return builtin
}

// statusError turns a response into an error that apierrors understands.
//
// The API server explains nearly every failure in a Status. For an API group
// that it lacks, or whose back end is down, it sends the same plain text as a
// proxy would, and only its header Audit-Id tells the two apart.
func statusError(response *http.Response, body []byte) error {
	status, isStatus := decodeStatus(body)
	if !isStatus {
		status = metav1.Status{Status: metav1.StatusFailure, Message: "the server answered " + response.Status}
	}
	code, marked := response.StatusCode, response.Header.Get("Audit-Id") != ""
	status.Code = int32(code)
	err := &apierrors.StatusError{ErrStatus: status}
	switch {
	case code == http.StatusUnauthorized:
		return &ServerError{Err: fmt.Errorf("%s rejects the credentials: %w", response.Request.URL.Host, err)}
	case code == http.StatusForbidden && strings.Contains(status.Message, `User "system:anonymous" cannot`):
		return &ServerError{Err: fmt.Errorf("%s finds no credentials in the request", response.Request.URL.Host)}
	case code == http.StatusNotFound && (status.Details == nil || status.Details.Name == ""):
		// A gateway may keep the header, and put its own page over the Status of an absent object.
		if !marked || strings.Contains(response.Header.Get("Content-Type"), "html") {
			return errDoubtful404
		}
		return plan.ErrNoAPI
	case isStatus || marked && code >= http.StatusBadRequest, code == http.StatusForbidden, code == http.StatusTooManyRequests:
		// A gateway's refusal is as good as the server's, since it says nothing of what exists.
		return err
	default:
		return notFromServer("it is " + response.Status + ", with no Status object")
	}
}

func decodeStatus(body []byte) (status metav1.Status, isStatus bool) {
	if protobuf.Is(body) {
		status, err := protobuf.Status(body)
		return status, err == nil && status.Status == metav1.StatusFailure
	}
	isStatus = json.Unmarshal(body, &status) == nil && status.Kind == "Status"
	return status, isStatus
}
