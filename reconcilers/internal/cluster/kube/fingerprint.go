package kube

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
)

// An authority holds the certificates that a server is trusted by, or names their file.
type authority struct {
	data []byte
	file string
}

// Fingerprint names the server by its URL and its certificate authority. A cluster
// that is made anew at the same URL has another authority.
func (c *Client) Fingerprint() string {
	certificates := c.authority.data
	if len(certificates) == 0 && c.authority.file != "" {
		// The transport has read this file, or there would be no client.
		certificates, _ = os.ReadFile(c.authority.file)
	}
	var server string
	if parsed, err := url.Parse(c.Address()); err == nil {
		// A URL may hold a password.
		server = parsed.Host + parsed.Path
	}
	return fmt.Sprintf("%s#%.8x", server, sha256.Sum256(certificates))
}
