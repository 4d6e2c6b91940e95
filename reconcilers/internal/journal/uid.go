package journal

import (
	"crypto/sha256"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
)

// digestOf is what the journal stores of a UID, since the UID itself helps to open a seal.
func digestOf(uid string) string {
	if uid == "" {
		return ""
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(uid)))
}

// IsUID reports whether a write's UID is that of a live object. A write that was read from
// the journal has a digest. One that is still in memory, or is of version 1, has the UID itself.
func IsUID[T string | types.UID](recorded, live T) bool {
	return recorded == live || string(recorded) == digestOf(string(live))
}
