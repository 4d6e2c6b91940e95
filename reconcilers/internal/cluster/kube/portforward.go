package kube

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"time"

	"github.com/coder/websocket"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/portforward"
	"k8s.io/client-go/rest"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

const (
	// maxPreamble bounds what a Pod may send besides the file, and the kubelet's word on a failure.
	maxPreamble = 64 << 10
	// failureLag is how long that word is waited for.
	failureLag = time.Second
)

// Download gets a file by HTTP from a port of a Pod, through the API server. It
// opens no local port and follows no redirect, and the Pod sees no credentials.
func (c *Client) Download(ctx context.Context, file plan.PodFile) ([]byte, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	tunnel, err := c.portForward(ctx, Name{Namespace: file.Namespace, Name: file.Pod})
	if err != nil {
		return nil, err
	}
	defer tunnel.Close()

	// The kubelet connects to the port once it has both streams.
	headers := http.Header{}
	headers.Set(corev1.PortHeader, strconv.Itoa(file.Port))
	headers.Set(corev1.PortForwardRequestIDHeader, "0")
	headers.Set(corev1.StreamType, corev1.StreamTypeError)
	failures, err := tunnel.CreateStream(headers)
	if err != nil {
		return nil, err
	}
	headers.Set(corev1.StreamType, corev1.StreamTypeData)
	data, err := tunnel.CreateStream(headers)
	if err != nil {
		return nil, err
	}
	heard := make(chan struct{})
	go func() {
		defer close(heard)
		// Only the end of the tunnel ends a read of the data after the kubelet has given up.
		if message, _ := io.ReadAll(io.LimitReader(failures, maxPreamble)); len(message) > 0 {
			tunnel.fail(errors.New(string(message)))
		}
	}()
	content, err := get(ctx, data, file)
	if err != nil {
		// The kubelet may end the data before it says why.
		select {
		case <-heard:
		case <-time.After(failureLag):
		}
	}
	if cause := context.Cause(tunnel.ctx); err != nil && cause != nil {
		return nil, cause
	}
	return content, err
}

func get(ctx context.Context, stream io.ReadWriter, file plan.PodFile) ([]byte, error) {
	address := url.URL{Scheme: "http", Host: net.JoinHostPort("localhost", strconv.Itoa(file.Port)), Path: file.Path}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Close = true
	if err := request.Write(stream); err != nil {
		return nil, err
	}
	// Chunked encoding adds a little to each part of the file.
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(stream, 2*file.Limit+maxPreamble)), request) //nolint:bodyclose // ReadFile does.
	if err != nil {
		// The parser's error would quote what the Pod sent.
		return nil, fmt.Errorf("port %d does not answer in HTTP", file.Port)
	}
	return plan.ReadFile(response, file.Limit)
}

// A tunnel is one port-forward. It ends with its context, whose cause says why.
type tunnel struct {
	httpstream.Connection

	transport http.RoundTripper
	ctx       context.Context
	fail      context.CancelCauseFunc
}

// portForward tries a WebSocket first, as kubectl does, since many gateways carry no other upgrade. Plain SPDY
// is for servers before 1.31, and for a role that has "create" on pods/portforward but not "get".
func (c *Client) portForward(ctx context.Context, pod Name) (*tunnel, error) {
	if err := c.checkScope(plan.Pod, pod.Namespace); err != nil {
		return nil, err
	}
	path, err := objectPath(plan.Pod, pod)
	if err != nil {
		return nil, err
	}
	transport, err := c.upgrader()
	if err != nil {
		return nil, err
	}
	address, t := c.urls[c.current.Load()]+path+"/portforward", &tunnel{transport: transport}
	conn, noWebSocket := t.dialWebSocket(ctx, address)
	if noWebSocket != nil {
		conn, err = t.dialSPDY(ctx, address)
	}
	switch {
	case err == nil:
		t.Connection, err = spdy.NewClientConnection(conn)
		return t, err
	case apierrors.IsForbidden(noWebSocket) && !apierrors.IsForbidden(err):
		return nil, fmt.Errorf(`%w; a WebSocket in place of SPDY needs "get" on pods/portforward`, err)
	default:
		return nil, err
	}
}

// dialWebSocket returns a connection that carries SPDY in the messages of a WebSocket.
func (t *tunnel) dialWebSocket(ctx context.Context, address string) (net.Conn, error) {
	const protocol = portforward.WebsocketsSPDYTunnelingPortForwardV1
	options := &websocket.DialOptions{HTTPClient: &http.Client{Transport: t}, Subprotocols: []string{protocol}}
	conn, _, err := websocket.Dial(ctx, address, options) //nolint:bodyclose // The end of the tunnel does.
	if err != nil {
		return nil, err
	}
	if conn.Subprotocol() != protocol {
		return nil, errors.Join(errors.New("the server does not carry SPDY in a WebSocket"), conn.CloseNow())
	}
	return websocket.NetConn(t.ctx, conn, websocket.MessageBinary), nil
}

func (t *tunnel) dialSPDY(ctx context.Context, address string) (net.Conn, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set(httpstream.HeaderConnection, httpstream.HeaderUpgrade)
	request.Header.Set(httpstream.HeaderUpgrade, spdy.HeaderSpdy31)
	request.Header.Set(httpstream.HeaderProtocolVersion, portforward.PortForwardV1Name)
	response, err := t.RoundTrip(request) //nolint:bodyclose // The end of the tunnel does.
	if err != nil {
		return nil, err
	}
	return response.Body.(upgraded), nil
}

// RoundTrip sends a request to switch protocols. Any other answer is an error, so no redirect is followed.
func (t *tunnel) RoundTrip(request *http.Request) (*http.Response, error) {
	var socket net.Conn
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { socket = info.Conn }}
	response, err := t.transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusSwitchingProtocols || socket == nil {
		body, _ := readBody(response)
		return nil, statusError(response, body)
	}
	// The response's context also ends when the answer stalls.
	t.ctx, t.fail = context.WithCancelCause(response.Request.Context())
	body := response.Body
	context.AfterFunc(t.ctx, func() { _ = body.Close() })
	response.Body = upgraded{socket, body}
	return response, nil
}

// upgraded is a connection that has left HTTP. The body has whatever was read ahead of that.
type upgraded struct {
	net.Conn

	body io.Reader
}

func (u upgraded) Read(into []byte) (int, error) { return u.body.Read(into) }

// upgraderFor returns a transport for HTTP/1.1 alone, since HTTP/2 cannot switch protocols.
func upgraderFor(config rest.Config) func() (http.RoundTripper, error) {
	config.NextProtos = []string{"http/1.1"}
	return func() (http.RoundTripper, error) { return rest.TransportFor(&config) }
}
