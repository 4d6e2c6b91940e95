package flux

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fluxdemo"
)

// buildEach builds some directories of one artifact in a child process. Each is to give the ConfigMap "a".
func buildEach(t *testing.T, b *builder, files repository, directories ...string) (errs []error) {
	t.Helper()
	packed := fluxdemo.Pack(files)
	err := b.withArtifact(t.Context(), packed, fluxdemo.Digest(packed), unlimited(), func(build buildFunc) {
		for _, directory := range directories {
			_, err := build(&BuildSpec{Path: directory}, nil, fluxdemo.Digest([]byte(configMap("a"))))
			errs = append(errs, err)
		}
	})
	if err != nil || b.process != nil {
		t.Fatalf("got the error %v, and the process %v is left", err, b.process)
	}
	return errs
}

// doubledValue has a value in "a.yaml" double 40 times.
var doubledValue = "resources: [a.yaml]\nreplacements:\n" + strings.Repeat(
	"- {source: {name: a, fieldPath: data.a}, targets: [{select: {name: a}, fieldPaths: [data.a], options: {delimiter: ',', index: -1}}]}\n", 40)

func TestGrowthIsRefusedAndTheNextBuildGoesOn(t *testing.T) {
	large, aliases, many := strings.Repeat("x", 1<<20), "a0: &a0 [x, x, x, x, x, x, x, x]\n", ""
	for i := range 30 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for i := range 300 {
		many += configMap(fmt.Sprint("a", i)) + "---\n"
	}
	copies := strings.Repeat("- {op: copy, from: /data, path: /data/l}\n- {op: copy, from: /data, path: /data/r}\n", 20)
	patched := func(patch string) string {
		return fmt.Sprintf("{resources: [a.yaml], patches: [{target: {kind: ConfigMap}, patch: %q}]}", patch)
	}
	for name, test := range map[string]struct{ kustomization, manifest string }{
		"replacements": {doubledValue, configMap("a") + "data: {a: x}"},
		"vars": {
			"{resources: [a.yaml], vars: [{name: V, objref: {apiVersion: v1, kind: ConfigMap, name: a}, fieldref: {fieldpath: data.a}}]}",
			configMap("a") + "data: {a: " + large + "}\n---\n" + pod("web") + "    args: ['" + strings.Repeat("$(V)", 10_000) + "']",
		},
		"copies":                  {patched(copies), configMap("a") + "data: {a: " + large + "}"},
		"aliases":                 {"resources: [a.yaml]", configMap("a") + aliases},
		"aliases in a patch":      {patched(configMap("a") + aliases), configMap("a")},
		"a patch for each object": {patched(configMap("a") + "list: [" + strings.Repeat("x,", 10_000) + "]"), many},
	} {
		t.Run(name, func(t *testing.T) {
			files := repository{"bad/kustomization.yaml": test.kustomization, "bad/a.yaml": test.manifest, "good/a.yaml": configMap("a")}
			errs := buildEach(t, newBuilder(64<<20, time.Hour), files, "bad", "good")
			if want := "more memory than the limit of 64 MiB"; !strings.Contains(fmt.Sprint(errs[0]), want) || errs[1] != nil {
				t.Errorf("got the errors %v, want %q and none", errs, want)
			}
		})
	}
}

func TestAnArtifactStopsOnlySoManyBuilds(t *testing.T) {
	files := repository{"kustomization.yaml": doubledValue, "a.yaml": configMap("a") + "data: {a: x}"}
	errs := buildEach(t, newBuilder(64<<20, time.Hour), files, ".", ".", ".", ".")
	if !strings.Contains(fmt.Sprint(errs[2]), "memory") || !strings.Contains(fmt.Sprint(errs[3]), "3 other builds") {
		t.Errorf("got the errors %v", errs)
	}
}

func TestABuildHasALimitOnTime(t *testing.T) {
	b := newBuilder(64<<20, time.Nanosecond)
	if _, err := b.ask(t.Context(), request{}); !strings.Contains(fmt.Sprint(err), "longer than the limit of 1ns") || b.process != nil {
		t.Errorf("got the error %v, and the process %v is left", err, b.process)
	}
}

func TestAChildTellsAnUnprovenBuildFromAFailure(t *testing.T) {
	errs := buildEach(t, newBuilder(256<<20, time.Hour), repository{"other/b.yaml": configMap("b")}, "other", "absent")
	if !errors.Is(errs[0], errUnproven) || !strings.Contains(fmt.Sprint(errs[1]), "no directory absent") {
		t.Errorf("got the errors %v", errs)
	}
}
