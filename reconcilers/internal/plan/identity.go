package plan

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// An Identity tells an API server's cluster from any other that has, or later
// takes, its name.
type Identity struct {
	// UID is that of the namespace kube-system, which cannot be deleted. It is
	// empty if the user may not read it.
	UID string `json:"uid,omitempty"`
	// Address is the server's URL, with a digest of the certificates that we trust it by.
	Address string `json:"address"`
}

// Matches goes by the address only for want of a UID, since a cluster may move.
func (i Identity) Matches(other Identity) bool {
	if i.UID != "" && other.UID != "" {
		return i.UID == other.UID
	}
	return i.Address == other.Address
}

// Server returns the address without the digest.
func (i Identity) Server() string {
	server, _, _ := strings.Cut(i.Address, "#")
	return server
}

// SharesAddressOrAuthority tells a cluster from a restored copy of it, which has the same UID. It allows for
// one that has moved, or has got a new authority. Servers that are trusted without an authority of their own do not share one.
func (i Identity) SharesAddressOrAuthority(other Identity) bool {
	server, authority, _ := strings.Cut(i.Address, "#")
	otherServer, otherAuthority, _ := strings.Cut(other.Address, "#")
	return server == otherServer || authority == otherAuthority && authority != fmt.Sprintf("%.8x", sha256.Sum256(nil))
}
