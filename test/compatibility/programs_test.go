package compatibility_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// TestTheExamplesOfARelease compiles them, as they were, against today's packages.
func TestTheExamplesOfARelease(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		for _, file := range testenv.Glob(t, filepath.Join(testenv.Root(), "*", "example_test.go")) {
			r.write(t, "examples/"+filepath.Base(filepath.Dir(file))+".go.txt", testenv.ReadFile(t, file))
		}
	}, func(t *testing.T, r release) {
		// This tells the test cache that the result depends on the product's code.
		testenv.Plugin(t)
		// The overlay gives each example a package in this module, without writing there.
		build, files := exec.CommandContext(t.Context(), "go", "build", "-overlay", filepath.Join(t.TempDir(), "overlay.json")), map[string]string{}
		for _, file := range testenv.Glob(t, r.path("examples/*.go.txt")) {
			pinned, err := filepath.Abs(file)
			must(t, err)
			pkg := filepath.Join(testenv.Root(), "pinned", strings.TrimSuffix(filepath.Base(file), ".go.txt"))
			files[filepath.Join(pkg, "example.go")], build.Args = pinned, append(build.Args, pkg)
		}
		overlay, err := json.Marshal(map[string]any{"Replace": files})
		must(t, err)
		must(t, os.WriteFile(build.Args[3], overlay, 0o600))
		output(t, 0, build)
	})
}

// TestTheFieldsOfJSON covers those that the pinned reports do not happen to have.
func TestTheFieldsOfJSON(t *testing.T) {
	const file = "json.txt"
	current := slices.Concat(jsonFields("report", reflect.TypeFor[report.Report]()), jsonFields("event", reflect.TypeFor[report.Event]()))
	eachRelease(t, func(t *testing.T, r release) {
		r.write(t, file, strings.Join(current, "\n")+"\n")
	}, func(t *testing.T, r release) {
		for line := range strings.Lines(r.read(t, file)) {
			if !slices.Contains(current, strings.TrimSpace(line)) {
				t.Errorf("the release has, and this build lacks: %s", line)
			}
		}
	})
}

// jsonFields lists each field with its type, and whether it may be left out.
func jsonFields(path string, of reflect.Type) (fields []string) {
	switch {
	case of.Implements(reflect.TypeFor[json.Marshaler]()):
		return []string{path + " " + of.Name()}
	case of.Kind() == reflect.Pointer:
		return jsonFields(path, of.Elem())
	case of.Kind() == reflect.Slice || of.Kind() == reflect.Map:
		return jsonFields(path+"[]", of.Elem())
	case of.Kind() != reflect.Struct:
		return []string{path + " " + of.Kind().String()}
	}
	for field := range of.Fields() {
		switch name, optional, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			fields = append(fields, jsonFields(path, field.Type)...)
		case name != "-" && optional != "":
			fields = append(fields, jsonFields(path+"."+name+"?", field.Type)...)
		case name != "-":
			fields = append(fields, jsonFields(path+"."+name, field.Type)...)
		}
	}
	return fields
}
