package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/property"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// sampleID is that of a record in testdata/v1, which every later release must read.
const sampleID = "20261229-035243-db7c"

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func asJSON(value any) string {
	// Decoded JSON always encodes.
	text, _ := json.Marshal(value)
	return string(text)
}

func TestVersion1IsRead(t *testing.T) {
	record, err := (&Store{Dir: filepath.Join("testdata", "v1")}).Read(sampleID, true)
	must(t, err)
	var got []string
	for _, row := range record.Rows()[0].Objects {
		got = append(got, fmt.Sprint(row.Action, " ", row.ObjectID, " ", row.Repaired))
		for _, change := range row.Changes {
			got = append(got, fmt.Sprintf("%s %v>%v %s", change.Path, change.Live, change.Desired, change.Manager))
		}
	}
	slices.Sort(got)
	want := []string{
		".data.mode fix>wanted kubectl-edit", ".data.user *** (before)>*** (after) kubectl-usercluster-manifests-set", ".immutable true><nil> some-controller",
		"Create ConfigMap test-1/created true", "Delete ConfigMap test-1/pruned true", "Recreate Secret test-1/app true", "Update ConfigMap test-1/updated true",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	w := record.Writes[len(record.Writes)-1]
	if record.Problem() != "" || record.Origin != "reconcile" || w.Cluster.Context != "prod" || w.Identity.UID == "" || w.Kind != plan.ConfigMap ||
		asJSON(w.Before["data"]) != `{"mode":"old"}` || !bytes.Contains(w.ManagedFields, []byte("f:mode")) {
		t.Errorf("got %+v, whose last write is %+v", record, w)
	}
}

func TestDamageCostsOnlyItsOwnLine(t *testing.T) {
	sample, err := os.ReadFile(filepath.Join("testdata", "v1", sampleID+extension))
	must(t, err)
	store := &Store{Dir: t.TempDir()}
	read := func(t rapid.TB, text []byte) (*Record, []string) {
		must(t, os.WriteFile(store.path(sampleID), text, 0o600))
		record, err := store.Read(sampleID, false)
		must(t, err)
		var writes []string
		for _, w := range record.Writes {
			writes = append(writes, asJSON([]any{w.Ref, w.Before, w.Sent}))
		}
		return record, writes
	}
	_, whole := read(t, sample)
	property.Check(t, func(t *rapid.T) {
		// The version is left alone, since a higher one is no damage.
		at := rapid.IntRange(0, len(sample)-1).Filter(func(i int) bool { return !bytes.HasSuffix(sample[:i], []byte(`{"version":`)) }).Draw(t, "at")
		damaged := slices.Clone(sample)
		damaged[at] ^= byte(rapid.IntRange(1, 31).Draw(t, "bits"))
		record, writes := read(t, damaged)
		// A damaged line end takes two lines with it.
		if record.Problem() == "" || len(writes) < len(whole)-2 {
			t.Fatalf("got %d of %d writes, and the problem %q", len(writes), len(whole), record.Problem())
		}
		if i := slices.IndexFunc(writes, func(w string) bool { return !slices.Contains(whole, w) }); i >= 0 {
			t.Fatalf("a damaged write was believed: %s", writes[i])
		}
		complete := sample[:bytes.LastIndexByte(sample[:at+1], '\n')+1]
		if _, writes := read(t, sample[:at]); len(writes) != bytes.Count(complete, []byte(`{"write":`)) {
			t.Fatalf("got %d writes from a file that breaks off at %d", len(writes), at)
		}
	})
}

func TestLaterVersionIsRefused(t *testing.T) {
	store := &Store{Dir: t.TempDir()}
	must(t, os.WriteFile(store.path(sampleID), []byte(`{"version":3}`+"\n"), 0o600))
	if _, err := store.Read(sampleID, false); err == nil || !strings.Contains(err.Error(), "needs a later release") {
		t.Errorf("got %v", err)
	}
}

// recordWrite records one write to a ConfigMap, and returns the file's text and the write as it is read back.
func recordWrite(t *testing.T, store *Store, before, after plan.Body) (string, *Write) {
	t.Helper()
	w := &Write{Ref: plan.ConfigMap.On(plan.User, "default", "app"), Before: before, Sent: after}
	owned := plan.Body{}
	for key := range plan.MapAt(before, "data") {
		owned["f:"+key] = plan.Body{}
	}
	w.ManagedFields = []byte(asJSON([]plan.Body{{"manager": "k9s", "fieldsV1": plan.Body{"f:data": owned}}}))
	secrets := mask.New(&plan.Object{Ref: w.Ref}, before, after).With(mask.NewCollector().Add(plan.Body{"stringData": plan.Body{"password": "S3cret-value"}}).Values())
	recorder := store.Begin(Header{})
	_, err := recorder.Announce(w, secrets)
	must(t, err)
	must(t, recorder.Close())
	text, err := os.ReadFile(store.path(recorder.ID()))
	must(t, err)
	record, err := store.Read(recorder.ID(), true)
	must(t, err)
	return string(text), record.Writes[0]
}

// A deleted object has no seal, so it can be put back only with what is stored of it.
func TestKubectlsCopyIsKeptOnlyWhereItTellsNothingMore(t *testing.T) {
	applied := func(recorded, live string) plan.Body {
		return plan.Body{
			"data":     plan.Body{"a": live},
			"metadata": plan.Body{"annotations": plan.Body{kinds.LastApplied: `{"data":{"a":"` + recorded + `"},"metadata":{"annotations":{}}}`}},
		}
	}
	for name, test := range map[string]struct {
		before plan.Body
		kept   bool
	}{
		"a true copy":             {applied("some old value", "some old value"), true},
		"a value that is no more": {applied("maybe a password", "some old value"), false},
		"a secret":                {applied("S3cret-value", "S3cret-value"), false},
	} {
		text, w := recordWrite(t, &Store{Dir: t.TempDir()}, test.before, nil)
		if kept := asJSON(w.Before) == asJSON(test.before); kept != test.kept || strings.Contains(text, "S3cret") || strings.Contains(text, "maybe") {
			t.Errorf("%s: got %s", name, text)
		}
	}
}

func TestSecretInAKeyIsHiddenWithItsMap(t *testing.T) {
	before := plan.Body{"metadata": plan.Body{}, "data": plan.Body{"S3cret-value": "a", "harmless-key": "b"}}
	text, w := recordWrite(t, &Store{Dir: t.TempDir()}, before, plan.Body{})
	if strings.Contains(text, "S3cret") || !IsStandIn(w.Before["data"]) || !bytes.Contains(w.ManagedFields, []byte("f:harmless-key")) {
		t.Errorf("got %s", text)
	}
	if _, w = recordWrite(t, &Store{Dir: t.TempDir(), KeepSecrets: true}, before, plan.Body{}); asJSON(w.Before) != asJSON(before) {
		t.Errorf("got %v", w.Before)
	}
}

func TestJournalIsBounded(t *testing.T) {
	store := &Store{Dir: t.TempDir()}
	var kept []string
	for _, file := range []struct {
		name  string
		age   time.Duration
		size  int64
		stays bool
	}{
		{"notes.jsonl", 2 * MaxAge, 1, true},
		{"20200101-000000-0000.jsonl", MaxAge + time.Hour, 1, false},
		// This one began long ago, and is still being written.
		{"20200101-000000-0001.jsonl", time.Second, 1, true},
		{"20200102-000000-0000.jsonl", 2 * time.Hour, MaxBytes / 2, false},
		{"20200103-000000-0000.jsonl", time.Hour, MaxBytes / 2, true},
	} {
		path := filepath.Join(store.Dir, file.name)
		must(t, os.WriteFile(path, nil, 0o600))
		must(t, os.Truncate(path, file.size))
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-file.age)))
		if file.stays {
			kept = append(kept, path)
		}
	}
	recordWrite(t, store, plan.Body{}, plan.Body{})
	left, _ := filepath.Glob(filepath.Join(store.Dir, "*"))
	if len(left) != len(kept)+1 || slices.ContainsFunc(kept, func(path string) bool { return !slices.Contains(left, path) }) {
		t.Errorf("got %v, want the new record and %v", left, kept)
	}
}
