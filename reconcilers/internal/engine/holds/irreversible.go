package holds

import (
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// runsAgain exists since a Job may be a migration, and nothing tells why it was deleted.
func runsAgain(w Write) finding {
	creates := w.Action == report.ActionCreate || w.Action == report.ActionRecreate
	if isTask := kinds.Of(w.Kind).IsTask; w.Provenance != nil && creates && isTask != nil && isTask(w.Want) {
		return finding{why: "the repair would run the " + w.Kind.Name + " again"}
	}
	return finding{}
}

// losesSecret keeps what may be the only copy of a value. One of ours is also in the source that we wrote it from.
func losesSecret(w Write) finding {
	if w.JournalErr == nil || w.Action != report.ActionUpdate {
		return finding{}
	}
	return someOf(w.SecretsLost, fmt.Sprintf("the repair would overwrite a secret value for good (%v)", w.JournalErr), func(change compare.Difference) bool {
		writer := w.Author(change)
		return writer == nil || !writer.IsOurs()
	})
}

func isInBody(field fieldpath.Path) bool { return field[0].Field != "metadata" }

// losesObject exists since the process can end between a deletion and the creation.
func losesObject(w Write) finding {
	if w.Action != report.ActionRecreate || w.RescueErr == nil || !slices.ContainsFunc(w.LiveOnly(), isInBody) {
		return finding{}
	}
	return finding{why: fmt.Sprintf("it has values that exist nowhere else, and no rescue file can be written (%v)", w.RescueErr)}
}
