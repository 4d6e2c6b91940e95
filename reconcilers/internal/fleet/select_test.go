package fleet

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func surveyOf(clusters ...plan.Cluster) *Survey {
	survey := &Survey{}
	for i := range clusters {
		survey.Members = append(survey.Members, Member{Destination: engine.Destination{Cluster: &clusters[i]}, Entry: "main"})
	}
	survey.name()
	return survey
}

func (s *Survey) names() (names []string) {
	for _, member := range s.Members {
		names = append(names, member.Info.Name)
	}
	return names
}

func TestSelection(t *testing.T) {
	clusters := []plan.Cluster{
		{Name: "abc", DisplayName: "shop", System: report.SystemKKP, Seed: "eu", Version: "1.33.1", Labels: map[string]string{"env": "prod"}},
		// Its users chose another's ID as its name, and labelled it as another system's.
		{Name: "def", DisplayName: "abc", System: report.SystemKKP, Seed: "eu", Labels: map[string]string{systemLabel: "hive"}},
		{Name: "twin", System: report.SystemKKP, Seed: "eu"},
		{Name: "twin", System: report.SystemKKP, Seed: "us"},
		{Name: "team/edge", DisplayName: "edge", System: report.SystemHive},
		{Name: "team/edge", DisplayName: "edge", System: report.SystemClusterAPI},
	}
	tests := map[string]struct {
		names    []string
		selector string
		want     []string
		err      string
	}{
		"all":                       {want: []string{"abc", "capi:team/edge", "def", "eu:twin", "hive:team/edge", "us:twin"}},
		"an ID outranks a name":     {names: []string{"abc"}, want: []string{"abc"}},
		"a display name":            {names: []string{"shop", "abc"}, want: []string{"abc"}},
		"a qualified name":          {names: []string{"us:twin", "eu:abc"}, want: []string{"abc", "us:twin"}},
		"ambiguous among seeds":     {names: []string{"twin"}, err: "eu:twin (kkp), us:twin (kkp)"},
		"ambiguous among systems":   {names: []string{"edge"}, err: "capi:team/edge (capi), hive:team/edge (hive)"},
		"one name of two is wrong":  {names: []string{"abc", "nope"}, err: `no cluster is named "nope"`},
		"own and built-in labels":   {selector: "env=prod,usercluster.dev/version=1.33.1,usercluster.dev/seed=eu", want: []string{"abc"}},
		"a built-in label is ours":  {selector: "usercluster.dev/system=hive", want: []string{"hive:team/edge"}},
		"a selector matches none":   {selector: "env=test", err: "no cluster matches"},
		"names and selector narrow": {names: []string{"abc", "def"}, selector: "env", want: []string{"abc"}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			selection, err := NewSelection(test.names, test.selector)
			if err != nil {
				t.Fatal(err)
			}
			survey := surveyOf(clusters...)
			err = survey.Select(selection)
			switch {
			case test.err != "" && (err == nil || !strings.Contains(err.Error(), test.err)):
				t.Errorf("got error %v, want %q", err, test.err)
			case test.err == "" && (err != nil || !slices.Equal(survey.names(), test.want)):
				t.Errorf("got %v and %v, want %v", survey.names(), err, test.want)
			}
		})
	}
}

func TestANameKeepsItsCluster(t *testing.T) {
	named := func(name, displayName string) plan.Cluster {
		return plan.Cluster{Name: name, DisplayName: displayName, System: report.SystemKKP, Seed: "eu"}
	}
	selection := surveyOf(named("abc", "shop"), named("def", "lab")).Pin(Selection{names: []string{"shop"}})
	for name, test := range map[string]struct {
		later []plan.Cluster
		want  []string
	}{
		"another takes the name too": {[]plan.Cluster{named("abc", "shop"), named("def", "shop")}, []string{"abc"}},
		"the names are swapped":      {[]plan.Cluster{named("abc", "lab"), named("def", "shop")}, []string{"abc"}},
		"a cluster has it as its ID": {[]plan.Cluster{named("abc", "shop"), named("shop", "")}, []string{"abc"}},
		"another seed gets its ID":   {[]plan.Cluster{named("abc", "shop"), {Name: "abc", Seed: "us"}}, []string{"eu:abc"}},
		"it is gone":                 {[]plan.Cluster{named("def", "shop")}, nil},
	} {
		survey := surveyOf(test.later...)
		if err := survey.Select(selection); !slices.Equal(survey.names(), test.want) || (err != nil) != (test.want == nil) {
			t.Errorf("%s: got %v and %v, want %v", name, survey.names(), err, test.want)
		}
	}
}

func TestAGapIsAnErrorUnlessEveryNameWasFound(t *testing.T) {
	for names, wantErrors := range map[string]int{"": 1, "abc": 0} {
		survey := surveyOf(plan.Cluster{Name: "abc", Seed: "eu"})
		survey.Gaps = []GapError{{Seed: "us", Err: errors.New("down")}}
		if err := survey.Select(Selection{names: strings.Fields(names)}); err != nil {
			t.Fatal(err)
		}
		if status := survey.Status(); len(status.Errors) != wantErrors || len(status.Warnings) != 1-wantErrors || survey.Complete() {
			t.Errorf("with the names %q: %+v", names, status)
		}
	}
}

func TestOnlyTheClustersOfAFailedSeedAreKept(t *testing.T) {
	last := surveyOf(plan.Cluster{Name: "deleted", Seed: "eu"}, plan.Cluster{Name: "hidden", Seed: "us"})
	next := surveyOf(plan.Cluster{Name: "new", Seed: "eu"})
	next.Gaps = []GapError{{Entry: "main", Systems: []report.System{""}, Seed: "us", Err: errors.New("down")}}
	next.KeepUnlisted(last)
	if got, want := next.names(), []string{"hidden", "new"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAMastersContextOutranksASeeds(t *testing.T) {
	object := plan.NewLive(plan.Body{"metadata": plan.Body{"uid": "1"}})
	through := func(entry string, routes map[plan.Server]*plan.Route) Member {
		return Member{Entry: entry, Destination: engine.Destination{Pool: &kube.Pool{}, Cluster: &plan.Cluster{Name: "abc", Object: object, Routes: routes}}}
	}
	seed := through("seed", map[plan.Server]*plan.Route{plan.Seed: nil})
	master := through("master", map[plan.Server]*plan.Route{plan.Seed: {}, plan.Management: nil})
	for _, order := range [][]Member{{seed, master}, {master, seed}} {
		var survey Survey
		survey.admit(order[0])
		survey.admit(order[1])
		if len(survey.Members) != 1 || survey.Members[0].Entry != "master" {
			t.Errorf("starting with the %s: %+v", order[0].Entry, survey.Members)
		}
	}
}

func TestASharedObjectIsListedOnce(t *testing.T) {
	on := func(seed string) map[plan.Server]*plan.Route {
		return map[plan.Server]*plan.Route{plan.Seed: {Credentials: plan.KubeconfigSecret{Name: seed}}}
	}
	survey := surveyOf(
		plan.Cluster{Name: "a", Routes: on("eu")}, plan.Cluster{Name: "b", Routes: on("eu")},
		plan.Cluster{Name: "c", Routes: on("eu")}, plan.Cluster{Name: "d", Routes: on("us")})
	own := report.Object{ObjectID: report.ObjectID{Server: report.ServerUser, Name: "own"}, State: report.ObjectInSync}
	inSync := report.Object{ObjectID: report.ObjectID{Server: report.ServerSeed, Name: "role"}, State: report.ObjectInSync}
	drifted := report.Object{ObjectID: inSync.ObjectID, State: report.ObjectModified, Revision: 7}
	clusters := []report.Cluster{
		{State: report.ClusterInSync, Objects: []report.Object{own, inSync}},
		{State: report.ClusterDrifted, Objects: []report.Object{own, drifted}},
		{State: report.ClusterDrifted, Objects: []report.Object{own, drifted}},
		{State: report.ClusterDrifted, Objects: []report.Object{own, drifted}},
	}
	survey.ListSharedOnce(clusters)
	for i, want := range []report.ClusterState{report.ClusterInSync, report.ClusterDrifted, report.ClusterInSync, report.ClusterDrifted} {
		if lists := len(clusters[i].Objects) == 2; clusters[i].State != want || lists != (want == report.ClusterDrifted) {
			t.Errorf("cluster %d is %s with %v", i, clusters[i].State, clusters[i].Objects)
		}
	}
}
