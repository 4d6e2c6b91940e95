package changes

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/snapshot"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/helm"
)

// A release's record holds the Secrets that its chart rendered. They tell
// which of its values are secret, and which keys an upgrade has changed.

// storedData returns the data of a Secret's manifest, with its stringData.
func storedData(secret plan.Body) plan.Body {
	return plan.MapAt(compare.Normalize(&plan.Object{Ref: plan.Ref{Kind: plan.Secret}}, secret, nil), "data")
}

// secretValuesOf returns the values of which the chart has put some word into a
// Secret and into no other object, such as a header within a config file.
func secretValuesOf(revision *helm.Revision) (values []string) {
	// Shorter words are in any file by chance.
	const shortestWord = 6
	var confidential strings.Builder
	for _, secret := range revision.Secrets {
		for _, value := range storedData(secret) {
			encoded, _ := value.(string)
			// What is not base64 could not have been installed.
			decoded, _ := base64.StdEncoding.DecodeString(encoded)
			confidential.Write(append(decoded, '\n'))
		}
	}
	public := sync.OnceValue(func() string {
		var text strings.Builder
		for _, o := range revision.Objects {
			if !o.Is(plan.Secret) {
				text.WriteString(snapshot.Encode(o.Body).String())
			}
		}
		return text.String()
	})
	isSecret := func(word string) bool {
		return len(word) >= shortestWord && strings.Contains(confidential.String(), word) && !strings.Contains(public(), word)
	}
	// A template may fold, indent or escape a value, which leaves its words as they are.
	endsWord := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'\<>&`, r) }
	mapLeaves("", revision.Values, func(_ string, leaf any) any {
		if text, _ := leaf.(string); slices.ContainsFunc(strings.FieldsFunc(text, endsWord), isSecret) {
			values = append(values, text)
		}
		return nil
	})
	return values
}

// renderedKeys holds a verdict for each key that a Secret has in two revisions of its release.
type renderedKeys map[string]verdict

func compareRenderedSecrets(before, after *helm.Revision) map[key]renderedKeys {
	dataIn := func(revision *helm.Revision) map[key]plan.Body {
		data := map[key]plan.Body{}
		for _, o := range revision.Objects {
			// A revision that failed may not have been written.
			if o.Is(plan.Secret) && revision.Status == helm.Deployed {
				data[keyOfRef(plan.Secret.On(plan.User, cmp.Or(o.Namespace, revision.Namespace), o.Name))] = storedData(o.Body)
			}
		}
		return data
	}
	former, secrets := dataIn(before), map[key]renderedKeys{}
	for k, data := range dataIn(after) {
		secrets[k] = renderedKeys{}
		for name, value := range data {
			if was, existed := former[k][name].(string); existed && was == value {
				secrets[k][name] = unchanged
			} else if existed {
				secrets[k][name] = changed
			}
		}
	}
	return secrets
}

// settle corrects the verdicts on the keys that Helm was the last to write, both then and now.
// That includes "unchanged", since two writes within one second leave the same time in managedFields.
func (r renderedKeys) settle(h history, paths []fieldpath.Path, verdicts []verdict) []verdict {
	for i, path := range paths {
		isByHelm := func(f *form) bool {
			writer := f.owners.LastWriter(path)
			return writer != nil && writer.Name == deployers.Helm.Manager()
		}
		if len(path) != 2 || path[0].Field != "data" || h.then.ResourceVersion == h.now.ResourceVersion {
			continue
		}
		if exact, known := r[path[1].Field]; known && isByHelm(h.then) && isByHelm(h.now) {
			verdicts[i] = exact
		}
	}
	return verdicts
}
