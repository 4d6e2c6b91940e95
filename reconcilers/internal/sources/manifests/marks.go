package manifests

import (
	"fmt"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func isHook(o *objects.Object) bool { return deployers.IsHook(o.Body) }

func noteHooks(hooks []*objects.Object) []report.Warning {
	if len(hooks) == 0 {
		return nil
	}
	first := hooks[0]
	message := fmt.Sprintf("%s at %s is a hook, and is", strings.TrimSpace(first.Kind+" "+first.Name), positionOf(first))
	if len(hooks) > 1 {
		message = fmt.Sprintf("%s at %s and %d more are hooks, and are", strings.TrimSpace(first.Kind+" "+first.Name), positionOf(first), len(hooks)-1)
	}
	return []report.Warning{{ID: "HooksLeftOut", Level: report.LevelInfo, Message: message + " neither checked nor run"}}
}
