package printers

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Unified writes a unified diff from each live object (-) to the desired one (+).
func Unified(w io.Writer, r *report.Report, color bool) error {
	out, colors := bufio.NewWriter(w), palette(color)
	minus, plus := sideNames(r)
	for _, file := range diffFiles(r) {
		diff := udiff.Unified(minus+"/"+file.name, plus+"/"+file.name, file.Live, file.Desired)
		for i, text := range slices.Collect(strings.Lines(diff)) {
			s := plain
			switch {
			case i < 2:
				s = bold
			case text[0] == '@':
				s = cyan
			case text[0] == '-' || text[0] == '+':
				s = signStyle(text[0])
			}
			fmt.Fprintln(out, colors.paint(s, strings.TrimSuffix(text, "\n")))
		}
	}
	return out.Flush()
}

// ExternalDiff hands two directories to a program, as kubectl does with
// KUBECTL_EXTERNAL_DIFF. The files hold what Unified would show.
func ExternalDiff(ctx context.Context, command string, r *report.Report, stdout, stderr io.Writer) (err error) {
	files, words := diffFiles(r), strings.Fields(command)
	if len(files) == 0 {
		return nil
	}
	var dirs []string
	for _, side := range []struct {
		pattern string
		text    func(report.Bodies) string
	}{
		{"LIVE-", func(b report.Bodies) string { return b.Live }},
		{"MERGED-", func(b report.Bodies) string { return b.Desired }},
	} {
		dir, mkdirErr := os.MkdirTemp("", side.pattern)
		if mkdirErr != nil {
			return mkdirErr
		}
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
		for _, file := range files {
			if err := os.WriteFile(filepath.Join(dir, file.name), []byte(EscapeText(side.text(file.Bodies))), 0o600); err != nil {
				return err
			}
		}
		dirs = append(dirs, dir)
	}

	program := exec.CommandContext(ctx, words[0], append(dirs, slices.DeleteFunc(words[1:], droppedByKubectl)...)...)
	program.Stdout, program.Stderr = stdout, stderr
	// A diff program exits with 1 when it finds a difference.
	if err := program.Run(); err != nil && program.ProcessState.ExitCode() != 1 {
		return fmt.Errorf("running KUBECTL_EXTERNAL_DIFF (%s): %w", words[0], err)
	}
	return nil
}

func droppedByKubectl(argument string) bool {
	return strings.ContainsFunc(argument, func(r rune) bool { return !alphanumeric(r) && r != '-' && r != '=' })
}

func alphanumeric(r rune) bool {
	return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

type diffFile struct {
	name string
	report.Bodies
}

func diffFiles(r *report.Report) []diffFile {
	t, r := Text{}.arrange(r)
	var files []diffFile
	taken := map[string]int{}
	for _, o := range changedObjects(r) {
		file := diffFile{name: fileName(o)}
		// Some file systems ignore case.
		folded := strings.ToLower(file.name)
		if taken[folded]++; taken[folded] > 1 {
			file.name += fmt.Sprintf("~%d", taken[folded])
		}
		if direction := t.direction(o.Object); o.Bodies != nil {
			file.Bodies = report.Bodies{Live: direction.Masks(o.Bodies.Live), Desired: direction.Masks(o.Bodies.Desired)}
		}
		// Drift never shows as an empty diff, not even that which we cannot repair.
		for _, change := range o.Changes {
			if change.Note != "" {
				file.Desired += "# " + Escape(change.Field()+": "+change.Note) + "\n"
			}
		}
		if file.Live == file.Desired {
			file.Desired += "# " + Escape(strings.TrimSpace(string(o.State)+" "+o.Message)) + "\n"
		}
		files = append(files, file)
	}
	return files
}

// fileName is kubectl's name for an object's file, after the cluster's.
func fileName(o placed) string {
	const maxLength = 200
	parts := []string{o.cluster, string(o.Server), strings.ReplaceAll(o.APIVersion, "/", "."), o.Kind, o.Namespace, o.Name, o.Subresource}
	name := strings.Map(func(r rune) rune {
		if alphanumeric(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "."))
	return name[:min(len(name), maxLength)]
}
