package changes

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/snapshot"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// What a snapshot has in place of a whole secret value. The second is for a certificate or a key.
const (
	hiddenValue = snapshot.Hidden + report.Masked
	hiddenPEM   = hiddenValue + snapshot.Hidden
)

// isHidden reports whether a value is masked in whole or in part.
func isHidden(value any) bool {
	text, _ := value.(string)
	return strings.HasPrefix(text, snapshot.Hidden)
}

func isHiddenWhole(value any) bool { return value == hiddenValue || value == hiddenPEM }

// shown returns a copy of a masked value as a report has it.
func shown(value any) any {
	return mapLeaves("", value, func(_ string, leaf any) any {
		if text, ok := leaf.(string); ok && isHidden(text) {
			return strings.ReplaceAll(text, snapshot.Hidden, "")
		}
		return leaf
	})
}

func spell(path fieldpath.Path) string { return strings.ReplaceAll(path.String(), snapshot.Hidden, "") }

// isPEM reports whether a value is a certificate or a key, as text or in base64.
func isPEM(value any) bool {
	const start = "-----BEGIN "
	text, _ := value.(string)
	return text == hiddenPEM || strings.HasPrefix(strings.TrimSpace(text), start) || strings.HasPrefix(text, base64.StdEncoding.EncodeToString([]byte(start[:9])))
}

// isChecksum goes by the name alone where the value is masked.
func isChecksum(annotation string, value any) bool {
	return kinds.IsChecksum(annotation, value) || isHidden(value) && kinds.NamesChecksum(annotation)
}

// maskOf returns the engine's mask for an object. It also hides the values
// that charts put into their Secrets, and the checksums that they take of those.
func (s *secrets) maskOf(ref plan.Ref, forms ...plan.Body) *mask.Mask {
	object := &plan.Object{Ref: ref}
	for _, body := range forms {
		if ref.Kind == releaseKind {
			eachLeaf(nil, fieldpath.Fields("values"), body["values"], func(path fieldpath.Path, leaf any) {
				if text, _ := leaf.(string); s.ofReleases[text] {
					object.Masked = append(object.Masked, path.String())
				}
			})
		}
		for _, holder := range [][]string{{"metadata"}, {"spec", "template", "metadata"}, {"spec", "jobTemplate", "spec", "template", "metadata"}} {
			path := slices.Concat(holder, []string{"annotations"})
			for name, value := range plan.MapAt(body, path...) {
				if kinds.IsChecksum(name, value) {
					object.Masked = append(object.Masked, fieldpath.Fields(path...).With(fieldpath.Field(name)).String())
				}
			}
		}
	}
	return mask.New(object, forms...).With(s.values())
}

// seal returns an object as a snapshot may hold it. To seal it again hides whatever has become a secret since.
func (s *secrets) seal(o *snapshot.Object) *snapshot.Object {
	if o == nil {
		return nil
	}
	sealed, body := *o, plan.MapAt(o.Body.Decode())
	secrets := s.maskOf(o.Ref(), body)
	var marker marker
	if marked := marker.mark(withReleaseMarks(secrets.Body(body), body), body); marker.found {
		sealed.Body = snapshot.Encode(marked)
		// managedFields repeat the keys of maps and the items of sets, which may be what was masked.
		if fields := o.ManagedFields.Decode(); fields != nil && marker.inKeys {
			sealed.ManagedFields = snapshot.Encode(secrets.Body(plan.Body{"managedFields": fields})["managedFields"])
		}
	}
	sealed.Body, sealed.ManagedFields = withoutUIDs(sealed.Body), withoutUIDs(sealed.ManagedFields)
	return &sealed
}

// withReleaseMarks puts back the name and the namespace of an object's release. Names are
// never secret, but a Secret may hold the same word, as a token's Secret holds its namespace.
func withReleaseMarks(masked, plain plan.Body) plan.Body {
	annotations := plan.MapAt(masked, "metadata", "annotations")
	for _, mark := range []string{deployers.ReleaseNameKey, deployers.ReleaseNamespaceKey} {
		if annotations[mark] != nil {
			annotations[mark] = plan.MapAt(plain, "metadata", "annotations")[mark]
		}
	}
	return masked
}

// A marker finds what a mask has hidden.
type marker struct {
	found bool
	// inKeys is set if something hidden may identify an entry of a map or a list.
	inKeys bool
}

// mark puts snapshot.Hidden before each masked text, in place.
func (m *marker) mark(masked, plain any) any {
	switch masked := masked.(type) {
	case plan.Body:
		for name, field := range masked {
			original, kept := plan.MapAt(plain)[name]
			if !kept {
				m.found, m.inKeys = true, true
			}
			masked[name] = m.mark(field, original)
		}
	case []any:
		items, _ := plain.([]any)
		foundBefore := m.found
		m.found = false
		for i := range masked {
			var original any
			if i < len(items) {
				original = items[i]
			}
			masked[i] = m.mark(masked[i], original)
		}
		m.inKeys, m.found = m.inKeys || m.found, m.found || foundBefore
	case string:
		if masked == plain || isHidden(plain) {
			return plain
		}
		if !strings.Contains(masked, report.Masked) {
			return masked
		}
		if m.found = true; masked == report.Masked && isPEM(plain) {
			return hiddenPEM
		}
		return snapshot.Hidden + masked
	}
	return masked
}

const uuidPattern = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`

// uidValue finds the UID in a reference to an object, also where that is within a text or a key of managedFields.
var uidValue = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:uid|UID|Uid)\\*":\\*"` + uuidPattern) })

// withoutUIDs puts digests in place of the UIDs of other objects.
func withoutUIDs(value snapshot.JSON) snapshot.JSON {
	const uuidLength = 36
	text := value.String()
	if !slices.ContainsFunc([]string{`uid"`, `uid\`, "UID", "Uid"}, func(word string) bool { return strings.Contains(text, word) }) {
		return value
	}
	return snapshot.NewJSON([]byte(uidValue().ReplaceAllStringFunc(text, func(match string) string {
		cut := len(match) - uuidLength
		return match[:cut] + snapshot.Digest(match[cut:])
	})))
}
