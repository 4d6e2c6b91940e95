package writeback

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/helm"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// A release's record has its values and what they rendered to. We run no
// template, so which value sets a field is a guess, by equal values and like names.

// adviseValues returns a values file for the picked fields, and the fields for which it has no guess.
func (s *search) adviseValues(ctx context.Context, f *finding) (advice string, unplaced []string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, s.Inputs.Options.Timeout)
	defer cancel()
	session := read.NewSession(f.member.Pool, nil)
	defer session.Close()
	namespace, release, _ := strings.Cut(f.Row.Source.Name, "/")
	view := new(read.Log).View(session.At(f.member.Cluster.Routes[plan.User]))
	given, defaults, err := helm.ValuesOf(ctx, view, namespace, release, f.Row.Source.Revision)
	if err != nil {
		return "", nil, err
	}
	settings, values := settingsOf(nil, given, defaults), plan.Body{}
	var placed []string
	for _, field := range f.picked {
		d := f.Decision
		live := compare.WithoutDefaults(d.Rules.Schema.At(field.path), field.valueIn(d.LiveBody()))
		path, value, found := guess(settings, namesOf(d.LiveBody()), field.path, field.valueIn(d.Target), live)
		if !found {
			unplaced = append(unplaced, field.String())
			continue
		}
		placed = append(placed, fmt.Sprintf("#   %s for %s\n", strings.TrimPrefix(fieldpath.Fields(path...).String(), "."), field))
		parent := values
		for _, key := range path[:len(path)-1] {
			if plan.MapAt(parent[key]) == nil {
				parent[key] = plan.Body{}
			}
			parent = plan.MapAt(parent[key])
		}
		parent[path[len(path)-1]] = value
	}
	if placed == nil {
		return "", unplaced, nil
	}
	heading := fmt.Sprintf("# Values for the Helm release %s that should keep %s.\n# This is a guess; check it with helm template:\n", f.Row.Source.Name, f.Row.ObjectID)
	return heading + strings.Join(placed, "") + rewriter.YAML(values), unplaced, nil
}

// namesOf joins an object's name with the labels by which charts tell their components apart.
func namesOf(object plan.Body) string {
	names := []string{objects.Text(object, "metadata", "name")}
	for _, holder := range []plan.Body{object, plan.MapAt(object, "spec", "template")} {
		for _, label := range []string{"component", "app.kubernetes.io/component"} {
			names = append(names, objects.Text(holder, "metadata", "labels", label))
		}
	}
	return strings.Join(names, " ")
}

// A setting is one value of a release, at any depth.
type setting struct {
	path  []string
	value any
	// siblings is the map that holds it.
	siblings plan.Body
}

// settingsOf lists the given values laid over the defaults, in the order of their keys.
func settingsOf(path []string, given, defaults plan.Body) (settings []setting) {
	merged := plan.Body{}
	maps.Copy(merged, defaults)
	maps.Copy(merged, given)
	if isOn, isSwitch := merged["enabled"].(bool); isSwitch && !isOn && path != nil {
		// A part that is switched off has rendered nothing.
		return []setting{{append(slices.Clip(path), "enabled"), false, merged}}
	}
	for _, key := range slices.Sorted(maps.Keys(merged)) {
		below := append(slices.Clip(path), key)
		settings = append(settings, setting{below, merged[key], merged})
		if _, isMap := merged[key].(plan.Body); isMap {
			settings = append(settings, settingsOf(below, plan.MapAt(given[key]), plan.MapAt(defaults[key]))...)
		}
	}
	return settings
}

// A candidate is a value to set, and how much speaks for it.
type candidate struct {
	path  []string
	value any
	score int
}

// guess finds the setting that most likely gave a field the value desired, and what it must be for the field to be live.
func guess(settings []setting, object string, field fieldpath.Path, desired, live any) (path []string, value any, found bool) {
	var candidates []candidate
	for _, s := range settings {
		if c, fits := s.asCandidate(field, desired, live); fits {
			c.score += likeness(s.path, object+" "+field.String())
			candidates = append(candidates, c)
		}
	}
	if candidates == nil {
		return nil, nil, false
	}
	best := slices.MaxFunc(candidates, func(a, b candidate) int { return cmp.Or(a.score-b.score, len(b.path)-len(a.path)) })
	return best.path, best.value, true
}

func (s setting) asCandidate(field fieldpath.Path, desired, live any) (candidate, bool) {
	const sameValue, partOfValue, sameName = 8, 4, 2
	key, text, desiredText := s.path[len(s.path)-1], scalarText(s.value), scalarText(desired)
	// Many settings are 1 or true. Such a value says nothing unless the names agree too.
	isTelling := len(desiredText) > len("false") || desiredText == "" || likeness([]string{key}, field.String()) > 0
	if desired != nil && isTelling && (schema.Equal(nil, s.value, desired) || text != "" && text == desiredText) {
		return candidate{s.path, live, sameValue}, true
	}
	// A chart's tag is mostly empty, and then stands for its appVersion.
	if name, tag, _ := splitImage(desiredText); key == "tag" && text == "" && strings.HasSuffix(name, cmp.Or(scalarText(s.siblings["repository"]), "\n")) {
		text = tag
	}
	if at := strings.LastIndex(desiredText, text); at >= 0 && len(text) > 1 {
		middle, hasStart := strings.CutPrefix(scalarText(live), desiredText[:at])
		middle, hasEnd := strings.CutSuffix(middle, desiredText[at+len(text):])
		if hasStart && hasEnd && text != desiredText && middle != "" {
			return candidate{s.path, middle, partOfValue}, true
		}
	}
	// Charts hand whole maps through under the name of their field, as with resources.
	_, isMap := s.value.(plan.Body)
	var below []string
	if image := scalarText(live); isMap && image != "" && key == field[len(field)-1].Field {
		// A text in the place of a map would break the chart.
		parts := plan.MapAt(s.value)
		name, tag, digest := splitImage(image)
		hasTwoParts := parts["repository"] != nil && parts["registry"] == nil && tag != "" && digest == ""
		return candidate{s.path, plan.Body{"repository": name, "tag": tag}, sameName}, hasTwoParts
	}
	for _, step := range slices.Backward(field) {
		switch {
		case step.IsItem:
			return candidate{}, false
		case step.Field == key && (isMap || below == nil && schema.IsEmpty(s.value)):
			return candidate{slices.Concat(s.path, below), live, sameName}, true
		}
		below = append([]string{step.Field}, below...)
	}
	return candidate{}, false
}

// scalarText is empty for a map, a list or null.
func scalarText(value any) string {
	switch value.(type) {
	case string, bool, int64, float64:
		return fmt.Sprint(value)
	}
	return ""
}

// likeness counts the keys of a setting's path whose start a text holds, as "replicas" holds that of replicaCount.
func likeness(path []string, text string) (count int) {
	const stem = 6
	for _, key := range path {
		if strings.Contains(strings.ToLower(text), strings.ToLower(key[:min(len(key), stem)])) {
			count++
		}
	}
	return count
}
