package kube

import (
	"errors"
	"strings"

	"k8s.io/client-go/rest"
)

// WithPlainAddress returns a copy of a config in which the server's URL has no password, since
// client-go logs URLs. The password is sent as net/http would send it: in place of any token.
func WithPlainAddress(config *rest.Config) (*rest.Config, error) {
	config = rest.CopyConfig(config)
	if !strings.Contains(config.Host, "@") {
		return config, nil
	}
	address, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		// The error quotes the address.
		return nil, errors.New("the server's address is not a URL; a password in it must be percent-encoded")
	}
	if user := address.User; user != nil {
		config.Username, config.BearerToken, config.BearerTokenFile = user.Username(), "", ""
		config.Password, _ = user.Password()
		address.User = nil
		config.Host = address.String()
	}
	return config, nil
}
