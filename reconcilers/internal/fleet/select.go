package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// The labels that selectors see on every cluster.
const (
	systemLabel  = "usercluster.dev/system"
	seedLabel    = "usercluster.dev/seed"
	versionLabel = "usercluster.dev/version"
)

// spellings lists a member's names, from the shortest to one that is always unique.
func (m *Member) spellings() [3]string {
	qualified := cmp.Or(m.Cluster.Seed, string(m.Cluster.System)) + ":" + m.Cluster.Name
	return [3]string{m.Cluster.Name, qualified, m.Entry + ":" + qualified}
}

// name gives each member its shortest unique name, and sorts by it.
func (s *Survey) name() {
	uses := map[string]int{}
	for i := range s.Members {
		for _, spelling := range s.Members[i].spellings() {
			uses[spelling]++
		}
	}
	for i := range s.Members {
		member := &s.Members[i]
		info := engine.Redescribe(report.ClusterInfo{Labels: LabelsOf(member.Cluster)}, member.Cluster)
		for _, info.Name = range member.spellings() {
			if uses[info.Name] == 1 {
				break
			}
		}
		member.Info = info
	}
	slices.SortFunc(s.Members, func(a, b Member) int { return strings.Compare(a.Info.Name, b.Info.Name) })
	s.link()
}

// LabelsOf returns the labels that selectors see on a cluster.
func LabelsOf(cluster *plan.Cluster) labels.Set {
	all := labels.Set{}
	maps.Copy(all, cluster.Labels)
	for key, value := range map[string]string{systemLabel: string(cluster.System), seedLabel: cluster.Seed, versionLabel: cluster.Version} {
		if delete(all, key); value != "" {
			all[key] = value
		}
	}
	return all
}

// A Selection picks clusters. The zero value picks all.
type Selection struct {
	names    []string
	selector labels.Selector
	// pins holds the cluster that each name stood for at first.
	pins map[string]pin
}

// A pin tells a cluster from all others, whatever is renamed or appears later.
type pin struct {
	qualified, entry string
	uid              types.UID
}

func (m *Member) pin() pin {
	return pin{qualified: m.spellings()[1], entry: m.Entry, uid: types.UID(m.Cluster.Object.Text("metadata", "uid"))}
}

// holds follows a cluster that is created again, or reached through another context.
func (p pin) holds(m Member) bool {
	other := m.pin()
	return other.qualified == p.qualified && (other.entry == p.entry || other.uid == p.uid && p.uid != "")
}

// Pin ties each name to the cluster that it means in this survey. Otherwise whoever
// can rename a cluster could turn a watch to it, or away from another.
func (s *Survey) Pin(selection Selection) Selection {
	selection.pins = map[string]pin{}
	members := s.directory(selection.names)
	for _, name := range selection.names {
		if member, err := members.resolve(name); err == nil {
			selection.pins[name] = member.pin()
		}
	}
	return selection
}

// NewSelection picks the clusters that have one of the names and match the selector.
func NewSelection(names []string, selector string) (Selection, error) {
	selection := Selection{names: names}
	if selector == "" {
		return selection, nil
	}
	var err error
	if selection.selector, err = labels.Parse(selector); err != nil {
		return selection, fmt.Errorf("the selector %q: %w", selector, err)
	}
	return selection, nil
}

// Select keeps only the selected members. A name that matches none or several
// selects nothing, and is an error, as is a selector that matches none.
func (s *Survey) Select(selection Selection) error {
	s.Found = make([]labels.Set, len(s.Members))
	for i := range s.Members {
		s.Found[i] = s.Members[i].Info.Labels
	}
	var errs []error
	if len(selection.names) > 0 {
		picked, members := map[string]bool{}, s.directory(selection.names)
		for _, name := range selection.names {
			member, err := members.find(name, selection.pins)
			if err != nil {
				errs = append(errs, err)
				continue
			}
			picked[member.Info.Name] = true
		}
		s.Members = slices.DeleteFunc(s.Members, func(m Member) bool { return !picked[m.Info.Name] })
		if len(errs) == 0 {
			s.excuseGaps()
		}
	}
	if selection.selector != nil {
		s.Members = slices.DeleteFunc(s.Members, func(m Member) bool { return !selection.selector.Matches(labels.Set(m.Info.Labels)) })
		if len(s.Members) == 0 {
			errs = append(errs, fmt.Errorf("no cluster matches the selector %q", selection.selector))
		}
	}
	if len(errs) > 0 {
		errs = append(errs, s.gapError())
	}
	return errors.Join(errs...)
}

// excuseGaps turns the gaps into warnings, since all that was asked for is there.
func (s *Survey) excuseGaps() {
	for _, gap := range s.Gaps {
		s.Warnings = append(s.Warnings, report.Warning{ID: "FleetIncomplete", Level: report.LevelWarning, Message: gap.Error()})
	}
	s.Gaps, s.excused = nil, len(s.Gaps) > 0
}

// A directory holds the members, in order, under each spelling of their names and under their display names.
type directory map[string][]*Member

func (s *Survey) directory(sought []string) directory {
	if len(sought) == 0 {
		return nil
	}
	members := directory{}
	for i := range s.Members {
		member := &s.Members[i]
		spellings := member.spellings()
		for _, name := range spellings {
			members[name] = append(members[name], member)
		}
		if name := member.Cluster.DisplayName; !slices.Contains(spellings[:], name) {
			members[name] = append(members[name], member)
		}
	}
	return members
}

func (d directory) find(name string, pins map[string]pin) (*Member, error) {
	pinned, ok := pins[name]
	if !ok {
		return d.resolve(name)
	}
	for _, member := range d[pinned.qualified] {
		if pinned.holds(*member) {
			return member, nil
		}
	}
	return nil, fmt.Errorf("the cluster that was named %q is gone", name)
}

// resolve lets an ID win over a display name, which any user of a cluster can choose.
func (d directory) resolve(name string) (*Member, error) {
	var byID, byDisplayName []*Member
	for _, member := range d[name] {
		if spellings := member.spellings(); slices.Contains(spellings[:], name) {
			byID = append(byID, member)
		} else {
			byDisplayName = append(byDisplayName, member)
		}
	}
	matches := byID
	// Between systems, though, neither kind of name outranks the other.
	for _, member := range byDisplayName {
		if len(byID) == 0 || member.Cluster.System != byID[0].Cluster.System {
			matches = append(matches, member)
		}
	}
	switch len(matches) {
	case 0:
		return nil, fmt.Errorf("no cluster is named %q; `kubectl usercluster clusters` lists them", name)
	case 1:
		return matches[0], nil
	}
	candidates := make([]string, len(matches))
	for i, member := range matches {
		unique := member.Info.Name
		if unique == name {
			unique = member.spellings()[1]
		}
		candidates[i] = fmt.Sprintf("%s (%s)", unique, member.Cluster.System)
	}
	return nil, fmt.Errorf("the name %q is ambiguous; it may mean %s", name, strings.Join(candidates, ", "))
}
