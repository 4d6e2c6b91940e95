package config

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/document"
)

// An Accepted entry lets one field have one value for some time.
type Accepted struct {
	// Field names the objects and, with its one path, the field. It holds the reason too.
	Field Ignore
	// Clusters holds names and globs. If it is empty, the entry is for every cluster.
	Clusters []string
	// Value is nil for a field that is absent.
	Value any
	// WrittenBy and WrittenAt stand in for a secret value: they are the field's manager and its time in managedFields.
	WrittenBy string
	WrittenAt time.Time
	// Until is the first moment at which the entry no longer holds.
	Until time.Time
}

const day = 24 * time.Hour

var acceptedKeys = []string{"clusters", "kind", "namespace", "name", "path", "value", "writtenBy", "writtenAt", "until", "reason"}

func readAccepted(item node) Accepted {
	item.allow(acceptedKeys...)
	item.require("kind", "name", "path", "until", "reason")
	a := Accepted{
		Field: Ignore{
			Position: item.position(), Clusters: labels.Everything(), Reason: item.field("reason").text(),
			Kind: item.field("kind").setting(), Namespace: item.field("namespace").setting(), Name: item.field("name").setting(),
			Paths: []Setting{item.field("path").setting()},
		},
		Value: item.field("value").value, WrittenBy: item.field("writtenBy").text(),
		WrittenAt: item.field("writtenAt").moment(), Until: item.field("until").moment(),
	}
	for _, cluster := range item.field("clusters").items() {
		a.Clusters = append(a.Clusters, cluster.glob())
	}
	if item.field("clusters").isEmptyList() {
		item.field("clusters").failf("clusters is empty; leave the key out to mean every cluster")
	}
	if item.has("value") == item.has("writtenBy") || item.has("writtenBy") != item.has("writtenAt") {
		item.failf("the entry needs either a value, which is null for a field that is absent, or writtenBy and writtenAt")
	}
	return a
}

// moment reads a time, or a date, which stands for the end of that day in UTC.
func (n node) moment() time.Time {
	text := n.text()
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return date.Add(day)
	}
	moment, err := time.Parse(time.RFC3339, text)
	if err != nil && text != "" {
		n.failf("%s must be a date such as 2027-01-09, or a time such as 2027-01-09T18:00:00Z", n.name())
	}
	return moment.UTC()
}

// UntilAfter returns the end of an entry that is made now. One for whole days lasts to the end of its last day.
func UntilAfter(now time.Time, lasts time.Duration) time.Time {
	if lasts%day == 0 {
		return now.Add(lasts).UTC().Truncate(day).Add(day)
	}
	return now.Add(lasts + time.Second - 1).UTC().Truncate(time.Second)
}

// SpellUntil gives the end of an entry as the file has it.
func SpellUntil(until time.Time) string {
	if until.Equal(until.Truncate(day)) {
		return until.Add(-day).Format(time.DateOnly)
	}
	return until.Format(time.RFC3339)
}

func (a Accepted) encode() map[string]any {
	entry := map[string]any{
		"kind": a.Field.Kind.Value, "name": a.Field.Name.Value, "path": a.Field.Paths[0].Value,
		"until": document.Date(SpellUntil(a.Until)), "reason": a.Field.Reason,
	}
	clusters := make([]any, len(a.Clusters))
	for i, name := range a.Clusters {
		clusters[i] = name
	}
	entry["clusters"] = clusters
	if a.Field.Namespace.Value != "" {
		entry["namespace"] = a.Field.Namespace.Value
	}
	if a.WrittenBy == "" {
		entry["value"] = a.Value
	} else {
		entry["writtenBy"], entry["writtenAt"] = a.WrittenBy, document.Date(a.WrittenAt.UTC().Format(time.RFC3339))
	}
	return entry
}

// Empty is the text of a config file that says nothing yet.
const Empty = "apiVersion: " + APIVersion + "\nkind: " + Kind + "\n"

// WithAccepted returns the text of a config file with more entries, and what it then says.
// Each takes its clusters from any earlier entry for the same field. name is for messages.
func WithAccepted(name string, data []byte, added []Accepted) ([]byte, *Config, error) {
	if _, err := parse(&reader{file: name}, data); err != nil {
		return nil, nil, err
	}
	edited, err := document.Rewriter{KeyOrder: acceptedKeys}.Rewrite(data, func(d document.Document) any {
		root, _ := d.Value.(map[string]any)
		entries, _ := root["accepted"].([]any)
		for _, a := range added {
			entries = withEntry(entries, a.encode())
		}
		root = maps.Clone(root)
		root["accepted"] = entries
		return root
	})
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	case len(edited) > maxSize:
		return nil, nil, fmt.Errorf("%s: with these values the config file would be larger than the limit of %d MiB", name, maxSize>>20)
	}
	config, err := parse(&reader{file: name}, edited)
	return edited, config, err
}

// withEntry puts an entry in the place of the first that it leaves without clusters, or else at the end.
func withEntry(entries []any, entry map[string]any) (result []any) {
	taken, _ := entry["clusters"].([]any)
	placed := false
	for _, item := range entries {
		earlier, _ := item.(map[string]any)
		clusters, _ := earlier["clusters"].([]any)
		differs := func(key string) bool { return earlier[key] != entry[key] }
		rest := slices.DeleteFunc(slices.Clone(clusters), func(name any) bool { return slices.Contains(taken, name) })
		switch {
		case len(rest) == len(clusters) || slices.ContainsFunc([]string{"kind", "namespace", "name", "path"}, differs):
			result = append(result, earlier)
		case len(rest) > 0:
			earlier = maps.Clone(earlier)
			earlier["clusters"] = rest
			result = append(result, earlier)
		case !placed:
			result, placed = append(result, entry), true
		}
	}
	if !placed {
		result = append(result, entry)
	}
	return result
}
