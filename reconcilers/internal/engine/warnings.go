package engine

import (
	"slices"
	"strings"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// serverWarnings gathers the Warning headers of a pass. The zero value is ready.
type serverWarnings struct {
	mu    sync.Mutex
	texts map[warned][]string
}

// warned is an object that was sent to a server or, without a name, a kind that was read.
type warned struct {
	kind plan.Kind
	name kube.Name
}

// add files the warning of a read under its kind. It is about the API, and
// must not depend on whether the object was read by name or in a list.
func (s *serverWarnings) add(warning kube.Warning) {
	about := warned{kind: warning.Kind}
	if warning.OfWrite {
		about.name = warning.Name
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.texts == nil {
		s.texts = map[warned][]string{}
	}
	if !slices.Contains(s.texts[about], warning.Text) {
		s.texts[about] = append(s.texts[about], warning.Text)
	}
}

// of returns the warnings about a result's object. Those of reads are left out
// where we chose the API version ourselves, since the user cannot act on them.
func (s *serverWarnings) of(p *pass, r *result) []report.Warning {
	s.mu.Lock()
	texts := s.texts[warned{r.Kind, nameOf(r.Ref)}]
	if r.Policy.IsAuthored() {
		texts = slices.Concat(s.texts[warned{kind: r.Kind}], texts)
	}
	s.mu.Unlock()
	if len(texts) == 0 {
		return nil
	}
	secrets := p.fullMask(r)
	warnings := make([]report.Warning, len(texts))
	for i, text := range texts {
		warnings[i] = report.Warning{ID: report.WarningFromServer, Object: idOf(r.Object), Message: r.String() + ": " + secrets.Text(strings.TrimSpace(text))}
	}
	return warnings
}
