package manifests

import (
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fielddiff"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A stand-in is a text that a file holds in place of a secret: the mask that we
// print, or the ciphertext of SOPS. Written to a cluster, it destroys the real value.

const ciphertextStart = "ENC[AES256_GCM,data:"

var ciphertext = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(regexp.QuoteMeta(ciphertextStart) + `[^,\s]*,iv:[^,\s]+,tag:[^,\s]+,type:\w+\]`)
})

func checkStandIns(o *objects.Object) objects.Problems {
	// An operator's kind may be meant for ciphertext. It then has SOPS's own metadata, which says how to decrypt it.
	decrypts := o.Body["sops"] != nil && kinds.Schema(o.APIVersion, o.Kind) == nil
	var found objects.Problems
	isEncoded := kinds.Of(o.Type()).TextMaps
	for name, value := range o.Body {
		for _, at := range standInsUnder(name, value, isEncoded[name]) {
			switch slices.Reverse(at.path); {
			case !at.encrypted:
				found = append(found, o.Problem(at.path, "%s holds a mask or a placeholder instead of the real value", at.path))
			case !decrypts && !slices.ContainsFunc(at.path, func(step fieldpath.Step) bool { return step.Field == "sops" }):
				found = append(found, o.Problem(at.path, "%s is encrypted with SOPS: decrypt the file first", at.path))
			}
		}
	}
	slices.SortFunc(found, func(a, b objects.Problem) int { return strings.Compare(a.Cause, b.Cause) })
	return found
}

type standIn struct {
	// path is in reverse. It is built on the way up, so that it costs nothing where there is no stand-in.
	path      fieldpath.Path
	encrypted bool
}

// standInsUnder looks at one field of a map. encoded says that its strings are in base64.
func standInsUnder(name string, value any, encoded bool) []standIn {
	if name == report.Masked {
		// The key was a secret too.
		value = name
	}
	return below(fieldpath.Field(name), standInsIn(value, encoded))
}

func standInsIn(value any, encoded bool) (found []standIn) {
	switch value := value.(type) {
	case string:
		if encoded || startsLikeEncodedMask(value) {
			value = decoded(value)
		}
		if masked := isMasked(value); masked || isCiphertext(value) {
			return []standIn{{encrypted: !masked}}
		}
	case plan.Body:
		for name, child := range value {
			found = append(found, standInsUnder(name, child, encoded)...)
		}
	case []any:
		for i, item := range value {
			found = append(found, below(fieldpath.Item(i, nil, nil), standInsIn(item, encoded))...)
		}
	}
	return found
}

func below(step fieldpath.Step, found []standIn) []standIn {
	for i := range found {
		found[i].path = append(found[i].path, step)
	}
	return found
}

// startsLikeEncodedMask spares decoding every string: these are "***" and "<ge" in base64.
func startsLikeEncodedMask(value string) bool {
	return strings.HasPrefix(value, "Kioq") || strings.HasPrefix(value, "PGdl")
}

// decoded returns a text that is not base64 as it is.
func decoded(value string) string {
	if data, err := base64.StdEncoding.DecodeString(value); err == nil {
		return string(data)
	}
	return value
}

// isMasked reports whether a text is a mask or has one in it. Asterisks in a
// banner or in Markdown are none.
func isMasked(value string) bool {
	if strings.Contains(value, plan.Placeholder) {
		return true
	}
	if !strings.Contains(value, report.Masked) {
		return false
	}
	return strings.TrimSpace(value) == report.Masked ||
		strings.Contains(value, report.MaskedBefore) || strings.Contains(value, report.MaskedAfter) ||
		strings.Contains(value, fielddiff.MaskedLive) || strings.Contains(value, fielddiff.MaskedDesired) ||
		strings.Contains(value, ":"+report.Masked+"@") || strings.Contains(value, "://"+report.Masked+"@") ||
		strings.Contains(value, "://") && strings.Contains(value, "="+report.Masked)
}

func isCiphertext(value string) bool {
	return strings.HasPrefix(value, ciphertextStart) && ciphertext().FindString(value) == strings.TrimSpace(value)
}

func holdsCiphertext(value string) bool {
	return strings.Contains(value, ciphertextStart) && ciphertext().MatchString(value)
}

// keepingPlaintext fails a Secret or ConfigMap that has a whole encrypted file as
// a value, as a generator makes it. Some applications decrypt such a file
// themselves, and the live object shows that by holding ciphertext too.
func keepingPlaintext(o *objects.Object, want plan.WantFunc) plan.WantFunc {
	encrypted := storedTexts(o, o.Body)
	maps.DeleteFunc(encrypted, func(_, value string) bool { return !holdsCiphertext(value) })
	if len(encrypted) == 0 {
		return want
	}
	return func(live *plan.Live, mint plan.Minter) (plan.Body, error) {
		var present map[string]string
		if live != nil {
			present = storedTexts(o, live.Object)
		}
		for _, key := range slices.Sorted(maps.Keys(encrypted)) {
			if value, exists := present[key]; !holdsCiphertext(value) && (exists || o.Is(plan.Secret)) {
				return nil, fmt.Errorf("its key %q is a file encrypted with SOPS: decrypt it first or, if the application does that, write the key once with kubectl", key)
			}
		}
		return want(live, mint)
	}
}

// storedTexts returns the values of a Secret or ConfigMap by key.
func storedTexts(o *objects.Object, body plan.Body) map[string]string {
	var texts map[string]string
	textMaps := kinds.Of(o.Type()).TextMaps
	for _, field := range slices.Sorted(maps.Keys(textMaps)) {
		for key, value := range plan.MapAt(body, field) {
			if texts == nil {
				texts = map[string]string{}
			}
			if texts[key], _ = value.(string); textMaps[field] {
				texts[key] = decoded(texts[key])
			}
		}
	}
	return texts
}
