package writeback

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/atomicfile"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/config"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Terms say for how long drift is accepted, why, and where that is written.
type Terms struct {
	For    time.Duration
	Reason string
	// Config is the config file. It is created if it does not exist.
	Config string
}

// maxValue bounds the bytes of a value in the config file, which people read and which has a limit of its own.
const maxValue = 64 << 10

// Accept adds entries for the live values of some fields to the config file,
// and returns a line about each. On an error the file is as it was.
func (f Fleet) Accept(ctx context.Context, pick Pick, terms Terms) (lines []string, _ error) {
	if terms.For <= 0 || strings.TrimSpace(terms.Reason) == "" || terms.Config == "" {
		return nil, errors.New("accepting drift takes a time, a reason and a config file")
	}
	s, err := f.newSearch(pick)
	if err != nil {
		return nil, err
	}
	findings, _, err := s.find(ctx)
	if err != nil {
		return nil, err
	}
	until := config.UntilAfter(f.Inputs.Options.Now(), terms.For)
	entries, err := s.entriesFor(findings, until, terms.Reason)
	if err != nil {
		return nil, err
	}
	if err := s.proveAccepted(ctx, findings, entries, terms.Config); err != nil {
		return nil, err
	}
	if err := addEntries(ctx, terms.Config, f.Inputs.Catalog().Locate(terms.Config), entries); err != nil {
		return nil, err
	}
	for _, e := range entries {
		object := report.ObjectID{Kind: e.Field.Kind.Value, Namespace: e.Field.Namespace.Value, Name: e.Field.Name.Value}
		line := fmt.Sprintf("Accepted %s of %s on %s until %s", e.Field.Paths[0].Value, object, strings.Join(e.Clusters, ", "), config.SpellUntil(until))
		if e.WrittenBy != "" {
			line += ", as " + e.WrittenBy + " wrote it; the value is secret, and is not in the file"
		}
		lines = append(lines, line)
	}
	return lines, nil
}

// entriesFor gives the clusters that have the same value one entry.
func (s *search) entriesFor(findings []*finding, until time.Time, reason string) (entries []config.Accepted, _ error) {
	if len(s.fields) == 0 {
		leaveAcceptedAlone(findings)
	}
	var errs []error
	for _, f := range findings {
		if len(f.picked) == 0 && len(s.fields) == 0 && (f.handMade || len(fieldsOf(f.Drift)) == 0) {
			errs = append(errs, fmt.Errorf("%s has no field to accept, since it is %s; an ignore rule leaves out a whole object", f, f.state()))
		}
		for _, field := range f.picked {
			entry, err := f.entryFor(field)
			if err != nil {
				errs = append(errs, fmt.Errorf("%s: %s cannot be accepted: %w", f, f.spell(field), err))
				continue
			}
			entry.Until, entry.Field.Reason = until, reason
			i := slices.IndexFunc(entries, func(other config.Accepted) bool { other.Clusters = nil; return reflect.DeepEqual(other, entry) })
			if i < 0 {
				i, entries = len(entries), append(entries, entry)
			}
			entries[i].Clusters = append(entries[i].Clusters, filter.Literal(f.member.Info.Name))
		}
	}
	if len(entries)+len(errs) == 0 {
		return nil, errors.New("there is no drift to accept in " + strings.Join(s.pick.Objects, ", "))
	}
	return entries, errors.Join(errs...)
}

// leaveAcceptedAlone keeps earlier entries from getting the date and the reason of other drift.
// If there is no other drift, they are what is meant, and are renewed.
func leaveAcceptedAlone(findings []*finding) {
	fresh, anyFresh := make([][]field, len(findings)), false
	for i, f := range findings {
		if f.handMade {
			continue
		}
		accepted := f.Accepted.Rules().Paths(f.Decision.Object)
		fresh[i] = slices.DeleteFunc(slices.Clone(f.picked), func(field field) bool { return accepted.Covers(field.path) })
		anyFresh = anyFresh || len(fresh[i]) > 0
	}
	for i := 0; anyFresh && i < len(findings); i++ {
		findings[i].picked = fresh[i]
	}
}

func (f *finding) state() string {
	if f.handMade {
		return "made by hand"
	}
	return strings.ToLower(string(f.Row.State))
}

func (f *finding) entryFor(field field) (config.Accepted, error) {
	d, kind := f.Decision, f.Row.Kind
	if kinds.Schema(f.Row.APIVersion, kind) == nil {
		kind = runtimeschema.FromAPIVersionAndKind(f.Row.APIVersion, kind).GroupKind().String()
	}
	entry := config.Accepted{Value: field.valueIn(d.LiveBody()), Field: config.Ignore{
		Kind: config.Setting{Value: kind}, Namespace: config.Setting{Value: f.Row.Namespace},
		Name: config.Setting{Value: filter.Literal(f.Row.Name)}, Paths: []config.Setting{{Value: field.String()}},
	}}
	if f.spell(field) != field.String() {
		return entry, errors.New("its name holds a secret")
	}
	if entry.Value == nil || !f.isSecret(field) && len(fmt.Sprint(entry.Value)) <= maxValue {
		return entry, nil
	}
	writer := filter.WriterOf(d.Kind, d.Live, field.path.Pattern())
	if writer == nil {
		return entry, errors.New("its value is secret or too large for the file, and the server has no record of who wrote it when")
	}
	entry.Value, entry.WrittenBy, entry.WrittenAt = nil, writer.Name, writer.Time
	return entry, nil
}

// isSecret reports whether a report would mask any part of a field, on either side.
func (f *finding) isSecret(field field) bool {
	d := f.Decision
	secrets := f.Mask(d.LiveBody(), d.Target, d.Given)
	isHiddenIn := func(body plan.Body) bool {
		path, found := field.path.Pattern().Find(body)
		return found && secrets.Hides(path, path.In(body))
	}
	return isHiddenIn(d.LiveBody()) || isHiddenIn(d.Target) || secrets.Path(field.path) != field.String()
}

// proveAccepted checks the clusters again, and makes sure that the entries end the drift of their fields.
func (s *search) proveAccepted(ctx context.Context, findings []*finding, entries []config.Accepted, file string) error {
	_, parsed, err := config.WithAccepted(file, []byte(config.Empty), entries)
	if err != nil {
		return err
	}
	accepted, err := filter.ReadAcceptances(parsed.Accepted)
	if err != nil {
		return err
	}
	// managedFields count in seconds. A value that is still the same a second later cannot be changed under the same time.
	if slices.ContainsFunc(entries, func(e config.Accepted) bool { return e.WrittenBy != "" }) {
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
	e := *s.Inputs.Engine
	e.JudgeFor = func(cluster *plan.Cluster) judge.Judge {
		j := s.Inputs.Engine.JudgeFor(cluster)
		j.Accepted = accepted
		return j
	}
	again, _, err := s.with(&e).find(ctx)
	if err != nil {
		return err
	}
	for _, f := range findings {
		i := slices.IndexFunc(again, func(now *finding) bool { return now.member == f.member && now.Row.ObjectID == f.Row.ObjectID })
		for _, field := range f.picked {
			if i < 0 || !reflect.DeepEqual(field.valueIn(again[i].Decision.LiveBody()), field.valueIn(f.Decision.LiveBody())) {
				return fmt.Errorf("%s: %s has just changed; look at it again", f, f.spell(field))
			}
			if !again[i].isAccepted(field) {
				return fmt.Errorf("%s: %s cannot be accepted, since an entry for it would have no effect", f, f.spell(field))
			}
		}
	}
	return nil
}

// isAccepted reports whether the object's entries would keep a field from being drift.
func (f *finding) isAccepted(accepted field) bool {
	d := f.Decision
	paths := f.Accepted.Rules().Paths(d.Object)
	if !paths.Covers(accepted.path) || d.Want == nil || accepted.unrepairable {
		return paths.Covers(accepted.path)
	}
	rest := fieldsOf(engine.Drift{Decision: d.Ignoring(paths)})
	return !slices.ContainsFunc(rest, func(other field) bool { return accepted.set().Covers(other.path) })
}

// addEntries reads the file again under a lock, so that runs for several clusters at once lose no entry.
func addEntries(ctx context.Context, name, path string, entries []config.Accepted) error {
	identity, _ := filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(identity); err == nil {
		identity = resolved
	}
	// The lock is not beside the file, where it would end up in Git.
	lock := flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("kubectl-usercluster-%d-%.8x.lock", os.Getuid(), sha256.Sum256([]byte(identity)))))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return fmt.Errorf("locking %s: %w", name, err)
	}
	defer lock.Close()
	data, err := readWritable(path)
	if errors.Is(err, fs.ErrNotExist) {
		data = []byte(config.Empty)
	} else if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if data, _, err = config.WithAccepted(name, data, entries); err != nil {
		return err
	}
	return atomicfile.Write(path, data, 0o644)
}
