package snapshot

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// sample is a file of version 1, unpacked. Users have such files, so it must never be edited.
func sample(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("testdata/v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func pack(text string) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return packed.Bytes()
}

func TestVersion1IsReadWhole(t *testing.T) {
	clusters, err := read(bytes.NewReader(pack(sample(t))))
	if err != nil {
		t.Fatal(err)
	}
	// Whatever the reader dropped would be missing from what is written again.
	writer := NewWriter()
	for _, cluster := range clusters {
		writer.Add(cluster)
	}
	packed, err := writer.Finish()
	if err != nil {
		t.Fatal(err)
	}
	unpacked, _ := gzip.NewReader(bytes.NewReader(packed))
	if again, _ := io.ReadAll(unpacked); string(again) != sample(t) {
		t.Errorf("written again, the sample is\n%s", again)
	}

	prod, staging := clusters[0], clusters[1]
	if size := plan.MapAt(staging.Objects[0].Body.Decode(), "spec")["size"]; size != int64(9007199254740993) {
		t.Errorf("a large number has become %v", size)
	}
	release := prod.Objects[0].Ref()
	broken := release
	broken.Name = "broken"
	for ref, want := range map[plan.Ref]bool{
		release: true, broken: false, plan.Secret.On(plan.User, "shop", "db"): true, plan.Pod.On(plan.User, "shop", "p"): false,
		plan.Deployment.On(plan.User, "shop", "web"): false, staging.Objects[0].Ref(): false,
	} {
		if prod.Knows(ref) != want {
			t.Errorf("prod knows of %s: %t, want %t", ref, !want, want)
		}
	}
	if staging.Knows(plan.Secret.On(plan.User, "other", "db")) || staging.Knows(plan.Node.On(plan.User, "", "n")) {
		t.Error("staging knows of objects outside its namespace")
	}
}

var denseList = "[" + strings.Repeat("{},", maxTokens/2) + "{}]"

func TestOnlyWhatCanBeReadIsWritten(t *testing.T) {
	holding := func(value string) *Cluster {
		return &Cluster{Objects: []*Object{{Kind: "ConfigMap", Name: "a", Body: NewJSON([]byte(`{"a":` + value + "}"))}}}
	}
	for name, c := range map[string]struct {
		cluster *Cluster
		want    error
	}{
		"a long text":    {holding(`"` + denseList + `"`), nil},
		"a dense object": {holding(denseList), errLongLine},
		"a long list":    {&Cluster{LeftOut: make([]string, maxEntries+1)}, errEntries},
	} {
		writer := NewWriter()
		writer.Add(c.cluster)
		packed, err := writer.Finish()
		if !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		} else if _, readErr := read(bytes.NewReader(packed)); err == nil && readErr != nil {
			t.Errorf("%s is written, and cannot be read: %v", name, readErr)
		}
	}
}

func TestABadFileIsRefused(t *testing.T) {
	text := sample(t)
	lines := strings.SplitAfter(text, "\n")
	flipped := pack(text)
	flipped[len(flipped)/2] ^= 1
	for name, c := range map[string]struct {
		file []byte
		want string
	}{
		"empty":            {nil, "not a gzip file"},
		"unpacked":         {[]byte(text), "not a gzip file"},
		"something else":   {pack("apiVersion: v1\nkind: List\n"), "not a snapshot"},
		"a later version":  {pack(strings.Replace(text, `"version":1`, `"version":2`, 1)), "needs a later release"},
		"one bit":          {flipped, "damaged"},
		"no end":           {pack(strings.Join(lines[:6], "")), "damaged"},
		"a lost object":    {pack(strings.Replace(text, lines[3], "", 1)), "damaged or incomplete, at line 6"},
		"no cluster":       {pack(strings.Replace(text, lines[1], "", 1)), "at line 2"},
		"no body":          {pack(strings.Replace(text, `"body":{"data"`, `"other":{"data"`, 1)), "at line 4"},
		"two files joined": {pack(text + text), "at line 7"},
		"too many objects": {pack(lines[0] + strings.Repeat("\n", MaxObjects)), "limit"},
		"too many bytes":   {bytes.Repeat(pack(strings.Repeat(" ", 1<<20)+"\n"), MaxBytes>>20+1), "more than the limit of 1024 MiB"},
		"an endless line":  {bytes.Repeat(pack(strings.Repeat(" ", 1<<20)), maxLine>>20+1), "larger than the limit of 80 MiB"},
		"a dense object":   {pack(strings.Replace(text, `"body":{"data"`, `"body":{"a":`+denseList+`,"data"`, 1)), "JSON tokens"},
		"long lists":       {pack(lines[0] + strings.Repeat(`{"cluster":{"leftOut":[`+strings.Repeat(`"",`, maxEntries/2)+`""]}}`+"\n", 2)), "than the limit of 2000000"},
	} {
		if _, err := read(bytes.NewReader(c.file)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
	whole := pack(text)
	for length := range whole {
		if _, err := read(bytes.NewReader(whole[:length])); err == nil {
			t.Errorf("the first %d of %d bytes pass for a snapshot", length, len(whole))
		}
	}
}
