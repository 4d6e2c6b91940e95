package kube

import (
	"crypto/tls"
	"net/http"
	"net/http/httptrace"
	"time"
)

// nearHandshake is the longest TLS handshake of a server in the same building.
// The address would not tell, since one on loopback may be a tunnel's.
const nearHandshake = 15 * time.Millisecond

// noteDistance makes a trace find out whether the server is near.
func (c *Client) noteDistance(trace *httptrace.ClientTrace) {
	var start time.Time
	trace.TLSHandshakeStart = func() { start = time.Now() }
	trace.TLSHandshakeDone = func(_ tls.ConnectionState, err error) { c.near.Store(err == nil && time.Since(start) < nearHandshake) }
}

// uncompressedIfNear asks for answers as they are, where the network would carry
// them sooner than the server and we could compress and expand them.
func (c *Client) uncompressedIfNear(request *http.Request) {
	if c.near.Load() {
		request.Header = request.Header.Clone()
		request.Header.Set("Accept-Encoding", "identity")
	}
}
