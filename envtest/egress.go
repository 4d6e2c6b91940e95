package envtest

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"time"
)

// Both selectors are needed: "cluster" covers Services, "controlplane" URLs.
const egressConfig = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %[1]q}}}
- name: controlplane
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %[1]q}}}
`

// confineEgress writes a configuration that sends every outgoing connection of
// an API server (webhooks, APIServices) to a socket in dir. Nothing listens
// there, unless allowLoopback asks for a tunnel to loopback addresses.
func confineEgress(dir string, allowLoopback bool) (configFile string, closeTunnel func(), _ error) {
	socket := filepath.Join(dir, "egress")
	configFile = filepath.Join(dir, "egress.yaml")
	if err := os.WriteFile(configFile, fmt.Appendf(nil, egressConfig, socket), 0o600); err != nil {
		return "", nil, err
	}
	if !allowLoopback {
		return configFile, func() {}, nil
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return "", nil, fmt.Errorf("listening for webhook calls: %w", err)
	}
	tunnel := &http.Server{Handler: http.HandlerFunc(tunnelToLoopback), ReadHeaderTimeout: time.Minute}
	go func() { _ = tunnel.Serve(listener) }()
	return configFile, func() { _ = tunnel.Close() }, nil
}

func tunnelToLoopback(w http.ResponseWriter, r *http.Request) {
	address, ok := loopbackAddress(r.RequestURI)
	if !ok || r.Method != http.MethodConnect {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	target, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(address))
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer target.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	if _, err := io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		_ = client.Close()
		return
	}
	go func() {
		defer client.Close()
		_, _ = io.Copy(client, target)
	}()
	_, _ = io.Copy(target, buffered)
}

// loopbackAddress resolves no names, since a DNS query would leave the machine.
func loopbackAddress(hostPort string) (netip.AddrPort, bool) {
	if host, port, err := net.SplitHostPort(hostPort); err == nil && host == "localhost" {
		hostPort = "127.0.0.1:" + port
	}
	address, err := netip.ParseAddrPort(hostPort)
	return address, err == nil && address.Addr().IsLoopback()
}
