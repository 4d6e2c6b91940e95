package baseline

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func night() *report.Cluster {
	id := func(name string) report.ObjectID {
		return report.ObjectID{Server: report.ServerUser, APIVersion: "example.com/v1", Kind: "Thing", Name: name}
	}
	return &report.Cluster{
		ClusterInfo: report.ClusterInfo{Name: "prod", System: report.SystemContext},
		Deployers:   report.Deployers{"Helm": 1}, Coverage: &report.Coverage{},
		Objects: []report.Object{
			{Reconciler: "helm", ObjectID: id("scaled"), State: report.ObjectModified, Changes: []report.Change{
				{Path: ".spec.replicas", Live: int64(1<<60 + 1), Desired: int64(2)},
				{Path: ".spec.password", Live: report.MaskedBefore, Desired: report.MaskedAfter, Manager: "kubectl-edit", Time: time.Unix(100, 0)},
			}},
			{Reconciler: "helm", ObjectID: id("extra"), State: report.ObjectUnwanted},
			{Reconciler: "edits", ObjectID: id("edited"), State: report.ObjectEdited, Changes: []report.Change{{Path: ".spec.a", Live: "b"}}},
		},
		Warnings: []report.Warning{{ID: report.WarningHandMade, Object: id("debug")}},
	}
}

func TestMark(t *testing.T) {
	saved, _ := json.Marshal(report.New([]report.Cluster{*night()}, nil, nil))
	saved, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(saved)
	earlier, err := Read(strings.NewReader(string(saved)))
	if err != nil {
		t.Fatal(err)
	}
	drop := func(c *report.Cluster) { c.Objects, c.Warnings = c.Objects[:1], nil }
	for name, test := range map[string]struct {
		change   func(*report.Cluster)
		narrowed bool
		want     string
	}{
		"nothing changed":    {change: func(*report.Cluster) {}, want: "0 new, 4 known"},
		"another value":      {change: func(c *report.Cluster) { c.Objects[0].Changes[0].Live = int64(1 << 60) }, want: "1 new, 3 known"},
		"another field":      {change: func(c *report.Cluster) { c.Objects[2].Changes[0].Path = ".spec.c" }, want: "1 new, 3 known"},
		"fewer fields":       {change: func(c *report.Cluster) { c.Objects[0].Changes = c.Objects[0].Changes[1:] }, want: "0 new, 4 known"},
		"secret set again":   {change: func(c *report.Cluster) { c.Objects[0].Changes[1].Time = time.Unix(200, 0) }, want: "1 new, 3 known"},
		"another state":      {change: func(c *report.Cluster) { c.Objects[1].State = report.ObjectMissing }, want: "1 new, 3 known"},
		"another version":    {change: func(c *report.Cluster) { c.Objects[0].APIVersion = "example.com/v2" }, want: "0 new, 4 known"},
		"another cluster":    {change: func(c *report.Cluster) { c.Name = "dev" }, want: "4 new, 0 known"},
		"a short name":       {change: func(c *report.Cluster) { c.Name, c.DisplayName = "p", "prod" }, want: "0 new, 4 known"},
		"turned dangerous":   {change: func(c *report.Cluster) { c.Warnings[0].Level = report.LevelError }, want: "1 new, 3 known"},
		"in sync":            {change: func(c *report.Cluster) { c.Objects[0].State = report.ObjectInSync }, want: "0 new, 3 known, scaled"},
		"accepted":           {change: func(c *report.Cluster) { c.Objects[0].State = report.ObjectAccepted }, want: "0 new, 3 known"},
		"failed":             {change: func(c *report.Cluster) { c.Objects[0].State = report.ObjectError }, want: "0 new, 3 known"},
		"gone":               {change: drop, want: "0 new, 1 known, extra, edited, debug"},
		"not looked at":      {change: drop, narrowed: true, want: "0 new, 1 known"},
		"could not be read":  {change: func(c *report.Cluster) { drop(c); c.Errors = []report.Note{{Message: "forbidden"}} }, want: "0 new, 1 known"},
		"with other sources": {change: func(c *report.Cluster) { *c = report.Cluster{ClusterInfo: c.ClusterInfo} }, want: "0 new, 0 known"},
	} {
		cluster := night()
		test.change(cluster)
		r := report.New([]report.Cluster{*cluster}, nil, nil)
		earlier.Mark(r, test.narrowed)
		parts := []string{fmt.Sprintf("%d new, %d known", r.Baseline.New, r.Baseline.Known)}
		for _, resolved := range r.Baseline.Resolved {
			parts = append(parts, resolved.Name)
		}
		if got := strings.Join(parts, ", "); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestTheReportsOfEarlierReleasesAreBaselines(t *testing.T) {
	paths, _ := filepath.Glob("../../../test/compatibility/testdata/releases/*/reports/*.json")
	known := 0
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		var again report.Report
		if json.Unmarshal(data, &again) != nil || again.Kind != report.KindDriftReport {
			continue
		}
		earlier, err := Read(strings.NewReader(string(data)))
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		if earlier.Mark(&again, false); again.Baseline.New > 0 || len(again.Baseline.Resolved) > 0 {
			t.Errorf("%s differs from itself: %+v", path, again.Baseline)
		}
		known += again.Baseline.Known
	}
	if known == 0 {
		t.Error("no pinned report has drift")
	}
}

func TestReadNamesTheCause(t *testing.T) {
	const valid = `{"apiVersion": "usercluster.dev/v1", "kind": "DriftReport"}`
	for text, want := range map[string]string{
		"": "it is empty", "kind: DriftReport": "not what -o json prints", valid[:20]: "not what -o json prints",
		`{"kind": "List"}`: "no DriftReport", valid + valid: "more than one",
	} {
		if _, err := Read(strings.NewReader(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
