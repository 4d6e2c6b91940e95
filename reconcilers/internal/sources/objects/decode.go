package objects

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	apiruntime "k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/document"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A File is a stream of YAML or JSON documents. Its name is for messages.
type File struct {
	Name string
	Data []byte
	// IsGenerated is set for text that is in no file, so that its lines would help nobody.
	IsGenerated bool
}

// Decode reads what a deployer stored, and accepts what the deployer did: of a
// repeated key, the last value counts. Lists are opened. The error lists the
// documents that are no objects, and never quotes a value; the other objects
// are returned all the same.
func Decode(name string, data []byte) ([]*Object, error) {
	decoded, faults := Reader{LastKeyWins: true}.Read(File{Name: name, Data: data})
	return decoded, faults.Err()
}

// FromValues is Decode for JSON that is decoded already. It copies the values.
func FromValues(name string, values ...any) ([]*Object, error) {
	c := collector{Reader: &Reader{}, count: new(atomic.Int64)}
	for _, value := range values {
		c.add(&Object{File: name}, apiruntime.DeepCopyJSONValue(value))
	}
	return c.objects, c.problems.Err()
}

// A Reader decodes files by the rules of one source.
type Reader struct {
	// LastKeyWins accepts a key that is given twice with different values.
	LastKeyWins bool
	// Check, if set, finds more faults in an object, which is then left out. It is called concurrently.
	Check func(*Object) Problems
	// Unchecked, if set, picks objects that are returned as they are, even without a name.
	Unchecked func(*Object) bool
}

// Read decodes documents in parallel, and returns objects and faults in the order of the input.
func (r Reader) Read(files ...File) ([]*Object, Problems) {
	type job struct {
		file *File
		text document.Text
		collector
	}
	var jobs []job
	var count atomic.Int64
	for i, file := range files {
		texts := document.Split(file.Data)
		if len(jobs)+len(texts) > document.MaxDocuments {
			return nil, TooMany(file.Name)
		}
		jobs = slices.Grow(jobs, len(texts))
		for _, text := range texts {
			jobs = append(jobs, job{&files[i], text, collector{Reader: &r, count: &count}})
		}
	}
	decoder := document.Decoder{LastKeyWins: r.LastKeyWins}
	parallel.Each(len(jobs), runtime.GOMAXPROCS(0), func(i int) { jobs[i].decode(&decoder, jobs[i].file, jobs[i].text) })

	decoded := make([]*Object, 0, len(jobs))
	var found Problems
	for _, job := range jobs {
		if job.overflowed {
			return nil, TooMany(job.file.Name)
		}
		decoded = append(decoded, job.objects...)
		found = append(found, job.problems...)
	}
	return decoded, found
}

// TooMany is the fault of an input that is past document.MaxDocuments.
func TooMany(file string) Problems {
	return Problems{{File: file, Cause: fmt.Sprintf("the input has more documents and objects than the limit of %d", document.MaxDocuments)}}
}

// A collector gathers the objects and the faults of some documents.
type collector struct {
	*Reader
	// count is that of all collectors of an input. overflowed is set once it has passed the limit.
	count      *atomic.Int64
	overflowed bool

	objects  []*Object
	problems Problems
}

func (c *collector) decode(decoder *document.Decoder, file *File, text document.Text) {
	documents, errs := decoder.Decode(text)
	for _, err := range errs {
		c.problems = append(c.problems, Problem{File: file.Name, Line: err.Line, Cause: err.Cause})
	}
	for i := range documents {
		o := &Object{File: file.Name}
		if !file.IsGenerated {
			o.Line, o.document = documents[i].Line, &documents[i]
		}
		c.add(o, documents[i].Value)
	}
}

// add completes an object of which the place is known, and perhaps the type.
func (c *collector) add(o *Object, value any) {
	if c.overflowed = c.count.Add(1) > document.MaxDocuments; c.overflowed {
		return
	}
	var ok bool
	if o.Body, ok = value.(plan.Body); !ok {
		c.problems = append(c.problems, o.Problem(nil, "not a Kubernetes object: expected a map with apiVersion, kind and metadata"))
		return
	}
	if o.Body["apiVersion"] != nil || o.Body["kind"] != nil {
		o.APIVersion, o.Kind = Text(o.Body, "apiVersion"), Text(o.Body, "kind")
	}
	o.Name, o.Namespace = Text(o.Body, "metadata", "name"), Text(o.Body, "metadata", "namespace")
	if o.isList() {
		c.addItems(o)
		return
	}
	if faults := c.check(o); faults != nil {
		c.problems = append(c.problems, faults...)
		return
	}
	c.objects = append(c.objects, o)
}

func (c *collector) check(o *Object) Problems {
	if c.Unchecked != nil && c.Unchecked(o) {
		return nil
	}
	if faults := o.checkIdentity(); faults != nil {
		return faults
	}
	kinds.MakePortable(o.Type(), o.Body)
	delete(plan.MapAt(o.Body, "metadata"), "namespace")
	if c.Check == nil {
		return nil
	}
	return c.Check(o)
}

// isList tells a List from a custom resource whose kind happens to end so.
func (o *Object) isList() bool {
	items, hasItems := o.Body["items"]
	_, isArray := items.([]any)
	return hasItems && (isArray || items == nil) && (o.Kind == "List" || strings.HasSuffix(o.Kind, "List") && o.Name == "")
}

func (c *collector) addItems(list *Object) {
	items, _ := list.Body["items"].([]any)
	for i, value := range items {
		item := &Object{
			// The API leaves the type out of the items of a typed list.
			APIVersion: list.APIVersion, Kind: strings.TrimSuffix(list.Kind, "List"),
			File: list.File, Line: list.Line, document: list.document,
			path: list.path.With(fieldpath.Field("items")).With(fieldpath.Item(i, nil, nil)),
		}
		if list.document != nil && list.path == nil && i < len(list.document.ItemLines) {
			item.Line = list.document.ItemLines[i]
		}
		if c.add(item, value); c.overflowed {
			return
		}
	}
}

func (o *Object) checkIdentity() Problems {
	if o.Kind == "Kustomization" && strings.HasPrefix(o.APIVersion, "kustomize.config.k8s.io/") {
		return Problems{o.Problem(nil, "this is input for kustomize: use -k on its directory")}
	}
	var found Problems
	check := func(value string, required bool, path ...string) {
		name := strings.Join(path, ".")
		switch given := Field(o.Body, path...); {
		case value == "" && given != nil && given != "":
			found = append(found, o.Problem(PathOf(path...), "%s must be a string: put it in quotes", name))
		case value == "" && required:
			found = append(found, o.Problem(PathOf(path...), "%s is missing", name))
		case len(path) > 1 && (value == "." || value == ".." || strings.ContainsAny(value, "/%")):
			found = append(found, o.Problem(PathOf(path...), `%s may not be "." or "..", nor contain "/" or "%%"`, name))
		}
	}
	check(o.APIVersion, true, "apiVersion")
	check(o.Kind, true, "kind")
	if o.Name == "" && Text(o.Body, "metadata", "generateName") != "" {
		return append(found, o.Problem(PathOf("metadata", "generateName"), "generateName cannot be reconciled: give the object a name"))
	}
	check(o.Name, true, "metadata", "name")
	check(o.Namespace, false, "metadata", "namespace")
	if _, err := runtimeschema.ParseGroupVersion(o.APIVersion); err != nil {
		found = append(found, o.Problem(PathOf("apiVersion"), "apiVersion must be VERSION or GROUP/VERSION"))
	}
	return found
}
