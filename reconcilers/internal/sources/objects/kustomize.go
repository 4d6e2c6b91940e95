package objects

import (
	"errors"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

// building is held during a build, since kustomize keeps its schema in global variables.
var building sync.Mutex

// Kustomize builds a directory. Its error quotes no object.
func Kustomize(files filesys.FileSystem, root string, options *krusty.Options) (_ resmap.ResMap, err error) {
	building.Lock()
	defer building.Unlock()
	builtin := openapi.GetSchemaVersion()
	defer func() {
		// Some malformed manifests and schemas make kustomize panic.
		if recover() != nil {
			err = errors.New("it crashed on this input")
		}
		// A kustomization's own schema would otherwise hold for all later builds.
		if openapi.GetSchemaVersion() != builtin {
			openapi.ResetOpenAPI()
		}
	}()
	resources, err := krusty.MakeKustomizer(options).Run(files, root)
	return resources, WithoutContent(err)
}

// WithoutContent cuts an error of kustomize where it starts to quote an
// object, a patch or a literal, any of which may hold a Secret's value.
func WithoutContent(err error) error {
	if err == nil {
		return nil
	}
	message := err.Error()
	// A plugin's whole configuration is quoted before the cause.
	if before, rest, ok := strings.Cut(message, " with config: `"); ok {
		if _, cause, ok := strings.Cut(rest, "\n`: "); ok {
			message = before + ": " + cause
		}
	}
	end := len(message)
	for _, start := range []string{"\n", "{", "`", "map[", "[patch", "patch: \"", "from [", "sources [", "line [", "unknown anchor", "invalid literal", "is not a valid key", "testing value"} {
		if i := strings.Index(message, start); i >= 0 {
			end = min(end, i+len(strings.TrimRight(start, "\n{`[\"")))
		}
	}
	if end == len(message) {
		return errors.New(message)
	}
	return errors.New(strings.TrimSpace(message[:end]) + " ... (cut, since it may quote a Secret)")
}
