package objects

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/document"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// maxProblems bounds the faults that an error lists.
const maxProblems = 50

// A Problem is one fault of the input.
type Problem struct {
	File string
	// Line is zero if the fault is the whole file's.
	Line  int
	Cause string
	// Object is nil if the fault is not that of one object.
	Object *Object
	// document and path, if set, lead to a more exact line.
	document *document.Document
	path     fieldpath.Path
}

// Problems are the faults of one input.
type Problems []Problem

// Err lists the problems, one a line. It is nil if there are none.
func (all Problems) Err() error {
	if len(all) == 0 {
		return nil
	}
	var lines []string
	locators := map[*document.Document]document.Locator{}
	for _, p := range all[:min(len(all), maxProblems)] {
		if p.document != nil {
			if _, ok := locators[p.document]; !ok {
				locators[p.document] = p.document.Locator()
			}
			p.Line = max(p.Line, locators[p.document].Line(p.path))
		}
		lines = append(lines, (&report.Source{File: p.File, Line: p.Line}).String()+": "+p.Cause)
	}
	if more := len(all) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return errors.New(strings.Join(lines, "\n"))
}
