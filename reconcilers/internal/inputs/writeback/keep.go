package writeback

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/document"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// PlanKeep works out the edit that keeps some drift. It changes nothing.
func (f Fleet) PlanKeep(ctx context.Context, pick Pick) (report.Edit, error) {
	s, err := f.newSearch(pick)
	if err != nil {
		return report.Edit{}, err
	}
	findings, outcomes, err := s.find(ctx)
	if err != nil {
		return report.Edit{}, err
	}
	d := draft{f.Inputs.Catalog(), map[string]file{}}
	edit := report.Edit{Write: d.write}
	var kept []*finding
	for _, found := range findings {
		inFiles, err := s.triage(ctx, found, &edit)
		if err != nil {
			return report.Edit{}, fmt.Errorf("%s: %w", found, err)
		} else if inFiles {
			kept = append(kept, found)
		}
	}
	if len(kept) == 0 {
		return edit, nil
	}
	if err = s.editAll(d, kept); err == nil {
		err = s.proveKept(ctx, d, kept, outcomes)
	}
	if err != nil {
		return report.Edit{}, fmt.Errorf("no file was changed: %w", err)
	}
	for _, found := range kept {
		for _, field := range found.picked {
			edit.Kept = appendNew(edit.Kept, field.String()+" of "+found.Row.String())
		}
	}
	for _, path := range d.paths() {
		edit.Files, edit.Diff = append(edit.Files, d.files[path].name), edit.Diff+d.files[path].diff()
	}
	return edit, nil
}

func appendNew(list []string, text string) []string {
	if slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}

// triage reports whether a finding has fields to write into a file. It notes in the edit what becomes of the others.
func (s *search) triage(ctx context.Context, f *finding, edit *report.Edit) (inFiles bool, _ error) {
	leave := func(format string, args ...any) {
		edit.Left = appendNew(edit.Left, f.String()+": "+fmt.Sprintf(format, args...))
	}
	source, picked := f.Row.Source, f.picked
	f.picked = nil
	for _, field := range picked {
		if f.isSecret(field) {
			leave("%s holds a secret, which is never written to a file", f.spell(field))
		} else {
			f.picked = append(f.picked, field)
		}
	}
	switch wholeObject := len(s.fields) == 0; {
	case wholeObject && (f.handMade || f.Row.State == report.ObjectUnwanted):
		manifest, err := s.export(ctx, f.member, f.Row.ObjectID)
		edit.Advice = appendNew(edit.Advice, manifest)
		return false, err
	case wholeObject && f.Row.State == report.ObjectMissing:
		leave("it is missing; to keep it so, remove it from its source %s", source)
	case len(f.picked) == 0:
	case source != nil && source.File != "":
		return true, nil
	case source != nil && source.Revision > 0:
		advice, unplaced, err := s.adviseValues(ctx, f)
		if advice != "" {
			edit.Advice = appendNew(edit.Advice, advice)
		}
		for _, change := range unplaced {
			leave("no value of the release or its chart seems to set %s; the chart may have to change", change)
		}
		return false, err
	default:
		leave("its source is %s, which is no file; give its manifests with -f or -k", strings.TrimSpace(f.Row.Reconciler+" "+source.String()))
	}
	return false, nil
}

// editAll edits each manifest once, though several clusters may have it.
func (s *search) editAll(d draft, kept []*finding) error {
	type place struct {
		source     report.Source
		kind, name string
	}
	edited := map[place]bool{}
	for _, f := range kept {
		at := place{*f.Row.Source, f.Row.Kind, f.Row.Name}
		if f.isBuilt() {
			at.name = f.Row.Namespace + "/" + f.Row.Name
		}
		if edited[at] {
			// If the clusters differ, the proof says how.
			continue
		}
		edited[at] = true
		edit := editManifest
		if f.isBuilt() {
			edit = editOverlay
		}
		if err := edit(d, f); err != nil {
			return fmt.Errorf("%s: %w", f.Row.ObjectID, err)
		}
	}
	return nil
}

// isBuilt reports whether the object comes from a kustomization.
func (f *finding) isBuilt() bool {
	return f.Row.Source.Line == 0 && slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(f.Row.Source.File))
}

// adopt returns a manifest of the object with the live values of the picked fields.
func (f *finding) adopt(manifest plan.Body) plan.Body {
	d, fields := f.Decision, setOf(f.picked)
	target := d.Outcome()
	if slices.ContainsFunc(f.picked, func(field field) bool { return field.unrepairable }) {
		// That outcome does not show what the manifest says of these fields.
		d.Rules.Ignore = slices.DeleteFunc(slices.Clone(d.Rules.Ignore), func(ignored fieldpath.Pattern) bool {
			return slices.ContainsFunc(f.picked, func(field field) bool { return fieldpath.Set{ignored}.Covers(field.path) })
		})
		target, _ = compare.Target(d.Live.Object, d.Want, d.Rules)
	}
	node, live := d.Rules.Schema, d.Live.Object
	next, _ := compare.Target(live, compare.Adopt(node, fields, d.Want, target, live), d.Rules)
	manifest = compare.Adopt(node, formerDefaults(node, live, target, next), compare.Adopt(node, fields, manifest, target, live), next, live)
	if irrevocable := d.Rules.Facts.Irrevocable; irrevocable != nil {
		// A node port that somebody owns was chosen, and is drift until the manifest names it.
		for _, value := range irrevocable(live, manifest) {
			if fields.Covers(value.Path) && len(d.Rules.Owners.Of(value.Path)) > 0 {
				manifest = compare.Pin(node, value.Path, manifest, live)
			}
		}
	}
	return manifest
}

// formerDefaults covers the live values that were defaults under one target, and that the next
// would remove. Keeping an image with a tag, for one, makes "imagePullPolicy: Always" a choice.
func formerDefaults(node *schema.Node, live, target, next plan.Body) (fields fieldpath.Set) {
	for _, change := range compare.Diff(node, nil, live, next) {
		parent, name := change.Path[:len(change.Path)-1], change.Path[len(change.Path)-1].Field
		former, found := parent.Pattern().Find(target)
		if found && change.Desired == nil && node.At(parent).IsDefault(name, change.Live, plan.MapAt(former.In(target))) {
			fields = append(fields, change.Path.Pattern())
		}
	}
	return fields
}

// is reports whether a manifest, which may lack a namespace or a kind, can be the finding's.
func (f *finding) is(manifest plan.Body) bool {
	kind, namespace := objects.Text(manifest, "kind"), objects.Text(manifest, "metadata", "namespace")
	inNamespace := namespace == "" || f.Row.Namespace == "" || namespace == f.Row.Namespace
	return objects.Text(manifest, "metadata", "name") == f.Row.Name && (kind == "" || kind == f.Row.Kind) && inNamespace
}

// editManifest edits an object where a file has it.
func editManifest(d draft, f *finding) error {
	source := f.Row.Source
	_, original, err := d.open(source.File)
	if err != nil {
		return err
	}
	// The line is of the file as it was, which earlier edits may have moved.
	documents, err := document.DecodeAll(original.before)
	if err != nil {
		return fmt.Errorf("%s: %w", source.File, err)
	}
	index, item, onThatLine := -1, -1, 0
	for i, candidate := range documents {
		if candidate.Line == source.Line {
			onThatLine++
		}
		if candidate.Line == source.Line && f.is(plan.MapAt(candidate.Value)) {
			index = i
		}
		items, _ := objects.Field(candidate.Value, "items").([]any)
		for j, line := range candidate.ItemLines {
			if line == source.Line && j < len(items) && f.is(plan.MapAt(items[j])) {
				index, item = i, j
			}
		}
	}
	if index < 0 {
		return errors.New("it is not at " + source.String() + " as a document or as an item of a List")
	}
	whole := plan.MapAt(documents[index].Value)
	mayHoldSecrets := item >= 0 || onThatLine > 1 || f.Mask(f.Decision.LiveBody(), whole).Hides(nil, whole)
	count := -1
	return d.edit(source.File, mayHoldSecrets, func(candidate document.Document) any {
		body := plan.MapAt(candidate.Value)
		switch count++; {
		case count != index:
			return candidate.Value
		case item < 0:
			return f.adopt(body)
		}
		items, _ := body["items"].([]any)
		items, body = slices.Clone(items), maps.Clone(body)
		items[item], body["items"] = f.adopt(plan.MapAt(items[item])), items
		return body
	})
}

// firstDifference returns an object that two readings of an input disagree on, and that is not excepted; nil if there is none.
func firstDifference(before, after []*objects.Object, except func(*objects.Object) bool) *objects.Object {
	for i := range max(len(before), len(after)) {
		if i >= len(before) || i >= len(after) {
			return slices.Concat(before[i:], after[i:])[0]
		}
		isSameObject := before[i].Type() == after[i].Type() && before[i].Namespace == after[i].Namespace && before[i].Name == after[i].Name
		if !isSameObject || !except(before[i]) && !reflect.DeepEqual(before[i].Body, after[i].Body) {
			return before[i]
		}
	}
	return nil
}
