package judge

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Remark is a warning about an object whose fields are yet to be masked.
type Remark struct {
	ID    string
	Level report.Level
	// Text follows the object's name, and is followed by the fields.
	Text   string
	Fields []Written
}

// Written is a field, and the manager that wrote it if one is on record.
type Written struct {
	Path    fieldpath.Path
	Manager string
}

// Remarks tells of what stays although a person did it.
func (d Decision) Remarks() []Remark {
	remarks := d.untracked()
	if d.isScaledUnseen {
		remarks = append(remarks, Remark{
			ID: "ScaledUnseen", Level: report.LevelWarning, Fields: []Written{{Path: kinds.Replicas}},
			Text: "was scaled up, and the server does not record whether by a person or a controller",
		})
	}
	remark := func(why compare.Exception, id, text string) {
		var fields []Written
		for _, spared := range d.Spared {
			if spared.Why == why && spared.Writer != nil && !isServersLabel(spared.Path) && d.Rules.Additions.Roles.ByHand(spared.Writer) {
				fields = append(fields, Written{spared.Path, spared.Writer.Name})
			}
		}
		if len(fields) > 0 {
			remarks = append(remarks, Remark{ID: id, Level: report.LevelInfo, Text: text, Fields: fields})
		}
	}
	remark(compare.Harmless, "AddedByHand", "keeps what a person added to its metadata")
	remark(compare.Filled, "FilledByHand", "keeps what a person put in place of a blank")
	return remarks
}

// isServersLabel knows the label that the server gives each Namespace, and records under its creator.
func isServersLabel(path fieldpath.Path) bool {
	return path[len(path)-1].Field == corev1.LabelMetadataName
}
