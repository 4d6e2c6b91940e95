package kinds

import (
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
)

// A Filler says whose value may stay in a field that a manifest leaves blank.
type Filler int

const (
	// Nobody is for a field in which a blank is meant as it stands.
	Nobody Filler = iota
	// Controllers is for a field that is a placeholder only where a controller has filled it.
	Controllers
	// Anybody is for a field whose value may exist nowhere else. Set-up Jobs fill such fields with kubectl.
	Anybody
)

// IsBlank reports whether a wanted value is null, empty or only a line break,
// which manifests give where the server does not accept less.
func IsBlank(value any) bool {
	// The last three are in base64, and the very last is a backslash and an n.
	return value == nil || value == "" || value == "\n" || value == "Cg==" || value == "DQo=" || value == "XG4="
}

// FillerOf tells a placeholder from a blank that is meant.
func (f *Facts) FillerOf(field fieldpath.Path) Filler {
	switch name := field[len(field)-1].Field; {
	case f.Placeholder != nil:
		if len(field) == 2 && field[0].Field != "metadata" {
			return f.Placeholder(name)
		}
	case name == "caBundle":
		return Anybody
	}
	return Nobody
}

// holdsAuthorities goes by a key's name, since a ConfigMap has no other way to say that it awaits a CA.
func holdsAuthorities(key string) Filler {
	key = strings.ToLower(key)
	if strings.HasSuffix(key, ".crt") || strings.HasSuffix(key, ".pem") || strings.Contains(strings.ReplaceAll(key, "-", ""), "cabundle") {
		return Controllers
	}
	return Nobody
}
