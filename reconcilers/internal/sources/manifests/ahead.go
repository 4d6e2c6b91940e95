package manifests

import (
	"bytes"

	"k8s.io/apimachinery/pkg/util/validation"
)

// announceDefinitions guesses the names of a file's CRDs in next to no time. A wrong guess costs a request, and a missed one nothing.
func (o *origin) announceDefinitions(file []byte) {
	for rest := file; o.onDefinition != nil; {
		var found bool
		if _, rest, found = bytes.Cut(rest, []byte("\nkind: CustomResourceDefinition")); !found {
			return
		}
		metadata, _, _ := bytes.Cut(rest[:min(len(rest), maxMetadata)], []byte("\nspec:"))
		_, line, _ := bytes.Cut(metadata, []byte("\n  name: "))
		if name := string(bytes.TrimSpace(firstLine(line))); len(validation.IsDNS1123Subdomain(name)) == 0 {
			o.onDefinition(name)
		}
	}
}

// maxMetadata is how far after its kind a CRD's name is looked for.
const maxMetadata = 4 << 10
