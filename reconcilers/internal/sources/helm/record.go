package helm

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/document"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// A record is the little that we read of one revision of a release. The rest is the chart.
type record struct {
	Name string `json:"name"`
	// Namespace is where the release's objects go. The record may be stored in another.
	Namespace string `json:"namespace"`
	Revision  int    `json:"version"`
	Info      struct {
		Status string `json:"status"`
	} `json:"info"`
	Manifest string `json:"manifest"`
	Hooks    []hook `json:"hooks"`
	// Values are those that the user gave.
	Values jsontext.Value `json:"config"`
	Chart  struct {
		Metadata struct {
			Name        string            `json:"name"`
			Version     string            `json:"version"`
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
		// Files holds only those of crds/.
		Files []chartFile `json:"files"`
	} `json:"chart"`
	// ApplyMethod is "ssa" if Helm applied the objects on the server.
	ApplyMethod string `json:"apply_method"`
}

// A hook is an object that Helm creates at some steps of an operation. It is not in the manifest.
type hook struct {
	Kind           string   `json:"kind"`
	Name           string   `json:"name"`
	Manifest       string   `json:"manifest"`
	Events         []string `json:"events"`
	DeletePolicies []string `json:"delete_policies"`
	// LastRun is empty if the hook did not run in this revision. Its times are in RFC 3339.
	LastRun struct {
		StartedAt   string `json:"started_at"`
		CompletedAt string `json:"completed_at"`
		Phase       string `json:"phase"`
	} `json:"last_run"`
}

// A chartFile is a file of the chart that is no template.
type chartFile struct {
	Name string `json:"name"`
	// Data is in base64. Most files are of no concern, so it is not decoded with the record.
	Data string `json:"data"`
}

// chart gives the chart as "helm list" does.
func (r *record) chart() string {
	return strings.Trim(r.Chart.Metadata.Name+"-"+r.Chart.Metadata.Version, "-")
}

// size is about how much memory the record holds on to.
func (r *record) size() int {
	// overhead keeps many empty items from being free.
	const overhead = 128
	size := len(r.Name) + len(r.Namespace) + len(r.Info.Status) + len(r.Manifest) + len(r.Values) + len(r.ApplyMethod) + len(r.chart())
	for _, h := range r.Hooks {
		size += overhead + len(h.Manifest)
	}
	for _, file := range r.Chart.Files {
		size += overhead + len(file.Data)
	}
	for key, value := range r.Chart.Metadata.Annotations {
		size += overhead + len(key) + len(value)
	}
	return size
}

// lines counts those of the record's YAML, as if each item in flow style had a line of its own.
func (r *record) lines() int {
	count := func(text string) int {
		return strings.Count(text, "\n") + strings.Count(text, ",") + strings.Count(text, "{")
	}
	lines := count(r.Manifest)
	for _, h := range r.Hooks {
		lines += count(h.Manifest)
	}
	for _, file := range r.Chart.Files {
		// The check of the file reports any error.
		text, _ := base64.StdEncoding.DecodeString(file.Data)
		lines += count(string(text))
	}
	return lines
}

// asHelmReads accepts what encoding/json does, which takes several times as long to pass over a chart.
var asHelmReads = json.JoinOptions(json.MatchCaseInsensitiveNames(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// unpacked holds the buffers for records' JSON, most of which is a chart that we pass over. A new one has room for a large chart.
var unpacked = sync.Pool{New: func() any { return new(make([]byte, 0, 4<<20)) }}

// decodeRecord gives errors in our own words, since those of a decoder can quote the input, which holds Secrets.
func decodeRecord(stored payload) (*record, error) {
	buffer := unpacked.Get().(*[]byte)
	defer unpacked.Put(buffer)
	data, err := stored.unpack(buffer)
	if err != nil {
		return nil, err
	}
	var r record
	switch {
	case json.Unmarshal(data, &r, asHelmReads) != nil || r.Name == "" || r.Namespace == "":
		return nil, errors.New("it does not hold a release in JSON")
	case len(r.Manifest) > document.MaxSize:
		return nil, fmt.Errorf("its manifest is larger than the limit of %d MiB", document.MaxSize>>20)
	}
	r.Chart.Files = slices.DeleteFunc(r.Chart.Files, func(file chartFile) bool { return !file.holdsDefinitions() })
	return &r, nil
}

// decodeManifest sets apart the objects that have only a generateName, since the record does not say which name they got.
func decodeManifest(manifest string) (named, generated []*objects.Object, err error) {
	isGenerated := func(o *objects.Object) bool {
		return o.Name == "" && objects.Text(o.Body, "metadata", "generateName") != ""
	}
	all, problems := objects.Reader{LastKeyWins: true, Unchecked: isGenerated}.Read(objects.File{Name: "manifest", Data: []byte(manifest)})
	for _, o := range all {
		if isGenerated(o) {
			generated = append(generated, o)
		}
	}
	return slices.DeleteFunc(all, isGenerated), generated, problems.Err()
}
