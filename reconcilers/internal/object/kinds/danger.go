package kinds

import (
	"bytes"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A Danger is what an object lets its author do beyond running a workload in one
// namespace. The greater ones are greater.
type Danger int

// The dangers.
const (
	Harmless Danger = iota
	Unprotected
	Privileged
	Intercepts
	GrantsAccess
)

// String completes a sentence that begins with "it".
func (d Danger) String() string {
	return [...]string{"is harmless", "has a label or annotation that grants access or switches protection off", "has privileges on its node", "intercepts requests to the API server", "grants access"}[d]
}

// DangerOf judges an object by as much of it as the body holds.
func DangerOf(kind plan.Kind, body plan.Body) Danger {
	switch {
	case Of(kind).Danger != Harmless:
		return Of(kind).Danger
	case kind == plan.Secret && plan.MapAt(body, "metadata", "annotations")["kubernetes.io/service-account.name"] != nil:
		// Kubernetes fills it with a token of that account.
		return GrantsAccess
	case kind == plan.ServiceAccount && hasSensitiveMetadata(body):
		// That is how an account is given an identity in a cloud.
		return GrantsAccess
	case kind == plan.Namespace && plan.MapAt(body, "metadata", "labels")["pod-security.kubernetes.io/enforce"] == "privileged":
		return Unprotected
	case isPrivileged(body["spec"]) || isPrivileged(body["template"]):
		return Privileged
	default:
		return Harmless
	}
}

func hasSensitiveMetadata(body plan.Body) bool {
	for _, field := range []string{"labels", "annotations"} {
		for key, value := range plan.MapAt(body, "metadata", field) {
			if IsSensitive(key, value, nil) {
				return true
			}
		}
	}
	return false
}

// hostSwitches are the fields of a Pod that, if true, open its node to it.
var hostSwitches = []string{"privileged", "hostPID", "hostIPC", "hostNetwork", "hostProcess"}

// hostCapabilities are those with which a container can leave its confinement.
var hostCapabilities = []string{"ALL", "SYS_ADMIN", "SYS_MODULE", "SYS_PTRACE", "SYS_RAWIO", "DAC_READ_SEARCH", "BPF"}

// isHostCapability takes each spelling that a container runtime does.
func isHostCapability(capability any) bool {
	name, _ := capability.(string)
	return slices.Contains(hostCapabilities, strings.TrimPrefix(strings.ToUpper(name), "CAP_"))
}

// isPrivileged looks at any depth, since custom resources keep Pods' specs anywhere.
func isPrivileged(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, isPrivileged)
	case plan.Body:
		added, _ := plan.MapAt(value, "capabilities")["add"].([]any)
		if plan.MapAt(value, "hostPath")["path"] != nil ||
			slices.ContainsFunc(hostSwitches, func(name string) bool { return value[name] == true }) ||
			slices.ContainsFunc(added, isHostCapability) {
			return true
		}
		for _, field := range value {
			if isPrivileged(field) {
				return true
			}
		}
	}
	return false
}

// MayBePrivileged reports whether an object's managedFields name a field that
// could give it privileges. They do not hold its value.
func MayBePrivileged(managedFields []byte) bool {
	return slices.ContainsFunc(append([]string{"hostPath", "capabilities"}, hostSwitches...), func(name string) bool {
		return bytes.Contains(managedFields, []byte(`"f:`+name+`"`))
	})
}
