package changes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/snapshot"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// present is the value of an object on a side that has it, where another does not.
const present = "present"

// A comparison puts aligned sides next to each other.
type comparison struct {
	sides []*side
	// secrets holds those of all sides, since one cluster may have a copy of another's.
	secrets *secrets
	result  report.Comparison

	releases map[*side]map[deployers.Release]*member
	// entries holds the rows of the releases that differ.
	entries map[*member]*report.ComparedObject
	rows    []*report.ComparedObject
	// generated counts the fields that are left out because charts made them up.
	generated int
	// builtin counts the objects that are left out because they come with a version of Kubernetes.
	builtin int
}

func compareSides(sides []*side, secrets *secrets) *report.Comparison {
	c := &comparison{sides: sides, secrets: secrets, releases: map[*side]map[deployers.Release]*member{}, entries: map[*member]*report.ComparedObject{}}
	c.result = report.Comparison{APIVersion: report.APIVersion, Kind: report.KindComparison, Objects: []report.ComparedObject{}}
	c.builtin = dropVersionDifferences(sides)
	samples := map[key]*snapshot.Object{}
	for _, s := range slices.Backward(sides) {
		maps.Copy(samples, s.objects)
		c.releases[s] = map[deployers.Release]*member{}
	}
	keys := slices.SortedFunc(maps.Keys(samples), key.compare)
	// Releases come first, since they explain their objects.
	for _, releases := range []bool{true, false} {
		for _, k := range keys {
			if isRelease(samples[k]) == releases {
				c.compareObject(k, samples[k])
			}
		}
	}
	for _, state := range []report.ObjectState{report.ObjectDifferent, report.ObjectUnknown} {
		for _, row := range c.rows {
			if row.State == state {
				c.result.Objects = append(c.result.Objects, *row)
			}
		}
	}
	c.result.Groups = c.groups()
	c.warn()
	return &c.result
}

func (c *comparison) compareObject(k key, sample *snapshot.Object) {
	var having, lacking []*side
	for _, s := range c.sides {
		if knows := s.knows(k, sample); knows && s.objects[k] != nil {
			having = append(having, s)
		} else if knows {
			lacking = append(lacking, s)
		}
	}
	if len(having) == 0 || len(having)+len(lacking) < 2 {
		return
	}
	summary := &c.result.Summary
	summary.Objects++
	first := having[0].objects[k]
	mayDiffer := func(s *side) bool {
		o := s.objects[k]
		isSameVersion := o.UID == first.UID && o.ResourceVersion == first.ResourceVersion
		return !isSameVersion && (o.Body != first.Body || s.file != "" && strings.Contains(o.Body.String(), snapshot.Hidden))
	}
	if lacking == nil && !isRelease(sample) && !slices.ContainsFunc(having[1:], mayDiffer) {
		summary.Same++
		return
	}
	ref := sample.Ref().Kind.On(plan.User, k.namespace, k.name)
	members := c.membersOf(k, having)
	row := &report.ComparedObject{ObjectID: idOf(ref)}
	own, byHelm := c.fields(ref, members, lacking)
	switch row.Fields, row.State = own, stateOf(slices.Concat(own, byHelm)); row.State {
	case report.ObjectDifferent:
		summary.Different++
	case report.ObjectUnknown:
		summary.Unknown++
	default:
		summary.Same++
	}
	c.place(row, members, byHelm)
}

// place lists a row. What Helm wrote goes into the entry of the release, if that differs.
func (c *comparison) place(row *report.ComparedObject, members []*member, byHelm []report.ComparedField) {
	entry := c.entries[members[0].release]
	for _, f := range byHelm {
		if entry == nil {
			row.Fields = append(row.Fields, f)
		} else {
			f.Object = row.ObjectID
			entry.Fields = append(entry.Fields, f)
		}
	}
	if row.State = stateOf(row.Fields); row.Fields != nil {
		c.rows = append(c.rows, row)
	}
	for _, m := range members {
		if isRelease(m.Object) && row.State == report.ObjectDifferent {
			c.entries[m] = row
		}
	}
}

func stateOf(fields []report.ComparedField) report.ObjectState {
	switch {
	case slices.ContainsFunc(fields, func(f report.ComparedField) bool { return !f.Unknown }):
		return report.ObjectDifferent
	case len(fields) > 0:
		return report.ObjectUnknown
	default:
		return report.ObjectInSync
	}
}

func (c *comparison) membersOf(k key, having []*side) []*member {
	members, saved := make([]*member, len(having)), map[string]*member{}
	for i, s := range having {
		m := &member{form: s.portable(k, s.objects[k]), side: s}
		if members[i] = m; isRelease(m.Object) {
			c.releases[s][m.markedRelease()] = m
		} else {
			m.release = c.releases[s][m.markedRelease()]
		}
		if s.file != "" {
			saved[m.UID] = m
		}
	}
	for _, m := range members {
		if former := saved[m.UID]; former != nil && m.side.file == "" {
			hideMovedSecrets(schemaOf(m.Ref().Kind), former.body, m.body)
		}
	}
	return members
}

// fields returns what differs in an object, with what only Helm wrote apart.
func (c *comparison) fields(ref plan.Ref, members []*member, lacking []*side) (own, byHelm []report.ComparedField) {
	add := func(f report.ComparedField, isByHelm bool) {
		if isByHelm {
			byHelm = append(byHelm, f)
		} else {
			own = append(own, f)
		}
	}
	variants := variantsOf(members)
	if lacking != nil && !kinds.ComesWithNamespace(ref, variants[0].body) {
		add(c.existence(members, lacking))
	}
	if len(members) < 2 {
		return own, byHelm
	}
	bodies := make([]plan.Body, len(variants))
	for i, v := range variants {
		bodies[i] = v.body
	}
	secrets := c.secrets.maskOf(ref, bodies...)
	var doubts []doubt
	for _, f := range fieldsOf(ref.Kind, variants, secrets.Paths()) {
		cells := f.cells(members)
		if !f.matters(ref, cells) {
			continue
		}
		if !areOneObject(members) && f.evenOutGenerated(cells, secrets) {
			c.generated++
			continue
		}
		isByHelm := !slices.ContainsFunc(cells, func(c cell) bool { return c.value != nil && !c.isByHelm() })
		if described, differs := f.describe(cells, secrets); described.Unknown {
			doubts = append(doubts, doubt{described, f.path, isByHelm})
		} else if differs {
			add(described, isByHelm)
		}
	}
	for _, d := range settle(doubts, members, len(variants) > 1) {
		add(d.ComparedField, d.isByHelm)
	}
	if versions := apiVersionsOf(members); own != nil && len(versions.Values) > 1 {
		own = slices.Insert(own, 0, versions)
	}
	return own, byHelm
}

// apiVersionsOf lists the versions in which the sides serve an object. Those may be all that its differences come from.
func apiVersionsOf(members []*member) report.ComparedField {
	f := report.ComparedField{Path: ".apiVersion"}
	for _, m := range members {
		i := slices.IndexFunc(f.Values, func(v report.ComparedValue) bool { return v.Value == m.APIVersion })
		if i < 0 {
			i, f.Values = len(f.Values), append(f.Values, report.ComparedValue{Value: m.APIVersion})
		}
		f.Values[i].Clusters = append(f.Values[i].Clusters, m.side.title)
	}
	slices.SortStableFunc(f.Values, func(a, b report.ComparedValue) int { return len(a.Clusters) - len(b.Clusters) })
	return f
}

// existence says which sides have an object, and whether their Helm releases account for that.
func (c *comparison) existence(members []*member, lacking []*side) (_ report.ComparedField, isByHelm bool) {
	with, without := report.ComparedValue{Value: present, Manager: members[0].creator()}, report.ComparedValue{}
	isByHelm = true
	for _, m := range members {
		with.Clusters, isByHelm = append(with.Clusters, m.side.title), isByHelm && m.release != nil && m.release.lists(m.Ref())
	}
	for _, s := range lacking {
		release := c.releases[s][members[0].markedRelease()]
		without.Clusters, isByHelm = append(without.Clusters, s.title), isByHelm && (release == nil || !release.lists(members[0].Ref()))
	}
	if len(lacking) < len(members) {
		return report.ComparedField{Values: []report.ComparedValue{without, with}}, isByHelm
	}
	return report.ComparedField{Values: []report.ComparedValue{with, without}}, isByHelm
}

// A doubt is a field in which a snapshot has a masked value.
type doubt struct {
	report.ComparedField
	path     fieldpath.Path
	isByHelm bool
}

func areOneObject(members []*member) bool {
	return !slices.ContainsFunc(members, func(m *member) bool { return m.UID != members[0].UID })
}

// settle finds out more where two sides are one cluster at two times.
func settle(doubts []doubt, members []*member, explained bool) (left []doubt) {
	if len(members) != 2 || !areOneObject(members) {
		return doubts
	}
	then, now := members[0], members[1]
	if now.side.Time.Before(then.side.Time) {
		then, now = now, then
	}
	paths := make([]fieldpath.Path, len(doubts))
	for i, d := range doubts {
		paths[i] = d.path
	}
	for i, verdict := range (history{then.form, now.form, then.side.Time, explained}).judge(paths) {
		if d := &doubts[i]; verdict == changed {
			d.Unknown, d.Values = false, []report.ComparedValue{
				{Clusters: []string{then.side.title}, Value: report.MaskedBefore}, {Clusters: []string{now.side.title}, Value: report.MaskedAfter},
			}
		}
		if verdict != unchanged {
			left = append(left, doubts[i])
		}
	}
	return left
}

// groups joins the sides that have the same value in each field, and puts those first that are most often in a minority.
func (c *comparison) groups() [][]string {
	answers, oddities := map[string][]byte{}, map[string]int{}
	number := 0
	for _, row := range c.result.Objects {
		for _, f := range row.Fields {
			if f.Unknown {
				continue
			}
			for _, value := range f.Values {
				number++
				for _, title := range value.Clusters {
					answers[title] = append(strconv.AppendInt(answers[title], int64(number), 36), ' ')
					if len(value.Clusters) < len(f.Values[len(f.Values)-1].Clusters) {
						oddities[title]++
					}
				}
			}
		}
	}
	groups, index := [][]string{}, map[string]int{}
	for _, s := range c.sides {
		answer := string(answers[s.title])
		if _, known := index[answer]; !known {
			index[answer], groups = len(groups), append(groups, nil)
		}
		groups[index[answer]] = append(groups[index[answer]], s.title)
	}
	slices.SortStableFunc(groups, func(a, b []string) int { return cmp.Or(oddities[b[0]]-oddities[a[0]], len(a)-len(b)) })
	return groups
}

func (c *comparison) warn() {
	isUnknown := func(f report.ComparedField) bool { return f.Unknown }
	if slices.ContainsFunc(c.result.Objects, func(o report.ComparedObject) bool { return slices.ContainsFunc(o.Fields, isUnknown) }) {
		c.result.Warnings = append(c.result.Warnings, report.Warning{
			ID: report.WarningSecretsUnknown, Level: report.LevelWarning,
			Message: "a snapshot has no secret values, so it is unknown whether those differ; compare the live clusters to find out, or leave them out with --ignore",
		})
	}
	if c.builtin > 0 {
		c.result.Warnings = append(c.result.Warnings, report.Warning{
			ID: "BuiltinsDiffer", Level: report.LevelInfo,
			Message: fmt.Sprintf("the clusters differ in their version of Kubernetes or its feature gates, so the roles and flow schemas that come with those are left out (objects: %d)", c.builtin),
		})
	}
	if c.generated > 0 {
		c.result.Warnings = append(c.result.Warnings, report.Warning{
			ID: "GeneratedByChart", Level: report.LevelInfo,
			Message: fmt.Sprintf("what a chart generates at each installation, such as a password, is left out (fields: %d)", c.generated),
		})
	}
}
