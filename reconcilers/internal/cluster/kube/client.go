// Package kube talks to one API server, on client-go's transport.
//
// It leaves out client-go's request layer for three reasons: that layer logs
// bodies, Secrets included, at high verbosity; it decodes every item of a list
// when we want a few; and it cannot tell a server that hangs from a slow one.
//
// Proxies and gateways answer too. An answer that is not the API server's own
// is an error, and never passes for an absent object or a finished write.
package kube

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/connrotation"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

const idleBeforePing = 5 * time.Second

// Limits keep a client from overloading its server or waiting for ever.
type Limits struct {
	// Requests bounds the requests in flight, watches aside.
	Requests int
	// Connect bounds the wait for a first answer.
	Connect time.Duration
}

// A Client is a connection to one API server.
type Client struct {
	http *http.Client
	// own is the transport that holds the connections; nil if the caller has brought one.
	own    http.RoundTripper
	dialer *connrotation.Dialer
	// upgrader returns the transport for port-forwards.
	upgrader func() (http.RoundTripper, error)

	limits Limits
	slots  chan struct{}
	closed atomic.Bool
	// requestTimeout is --request-timeout; zero if unset.
	requestTimeout time.Duration
	// scope bounds what is read.
	scope plan.Scope

	// urls are the server's addresses; current indexes the one to use.
	urls      []string
	current   atomic.Int32
	authority authority
	// answering is set while the last request got an answer.
	answering atomic.Bool
	// dialing lets one request open the connection that the others will share.
	dialing chan struct{}
	// silence is why the last request got no answer; nil if it got one.
	silence atomic.Pointer[ServerError]
	probing singleflight.Group
	// near is set if the server is a short way off.
	near atomic.Bool
	// onlyJSON is set once the server has sent protobuf that we cannot read whole.
	onlyJSON atomic.Bool
}

// NewClient prepares a client and sends nothing. Its requests go to the first
// of hosts that answers; an empty one, like none, stands for config's.
func NewClient(config *rest.Config, limits Limits, hosts ...string) (*Client, error) {
	c := &Client{limits: limits, slots: make(chan struct{}, limits.Requests), dialing: make(chan struct{}, 1)}
	c.authority = authority{config.CAData, config.CAFile}
	config, err := WithPlainAddress(config)
	if err != nil {
		return nil, err
	}
	dial := config.Dial
	if dial == nil {
		dial = (&net.Dialer{KeepAlive: 30 * time.Second}).DialContext
	}
	c.dialer = connrotation.NewDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		if c.closed.Load() {
			return nil, net.ErrClosed
		}
		// The transport lets a dial outlive the request that started it.
		ctx, cancel := context.WithTimeout(ctx, limits.Connect)
		defer cancel()
		return dial(ctx, network, address)
	})
	config.Dial = c.dialer.DialContext
	if config.Proxy == nil {
		// Any proxy function keeps the transport out of client-go's global cache.
		config.Proxy = http.ProxyFromEnvironment
	}
	if config.UserAgent == "" {
		config.UserAgent = "kubectl-usercluster"
	}
	// The wrappers that fetch credentials go around this one, so their time does not count.
	config.WrapTransport = transport.Wrappers(c.withTimeouts, config.WrapTransport)
	c.upgrader = sync.OnceValues(upgraderFor(*config))
	if config.Transport == nil {
		config.WrapTransport = transport.Wrappers(c.adopt, config.WrapTransport)
	}
	roundTripper, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	if config.ExecProvider != nil {
		roundTripper = interruptible{roundTripper}
	}
	c.http = &http.Client{
		Transport: roundTripper,
		// The transport would send our credentials wherever a redirect leads.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	if config.Timeout > 0 {
		c.limits.Connect = min(limits.Connect, config.Timeout)
		c.requestTimeout = config.Timeout
	}
	if len(hosts) == 0 {
		hosts = []string{""}
	}
	own := config.Host
	for _, host := range hosts {
		config.Host = cmp.Or(host, own)
		base, _, err := rest.DefaultServerUrlFor(config)
		if err != nil {
			return nil, err
		}
		c.urls = append(c.urls, strings.TrimSuffix(base.String(), "/"))
	}
	return c, nil
}

// adopt takes the transport that client-go has built for us.
func (c *Client) adopt(base http.RoundTripper) http.RoundTripper {
	c.own = base
	// client-go pings after 30 s. The timer of that health check is never
	// stopped, and holds on to the buffers of a closed connection until it fires.
	if plain, ok := base.(*http.Transport); ok {
		plain.HTTP2 = &http.HTTP2Config{SendPingTimeout: idleBeforePing}
	}
	return base
}

// Close ends every request and connection of the client.
func (c *Client) Close() {
	c.closed.Store(true)
	c.dialer.CloseAll()
}
