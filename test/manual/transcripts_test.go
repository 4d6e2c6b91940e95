package manual_test

import (
	"bufio"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// volatile matches what differs from run to run.
var volatile = regexp.MustCompile(strings.Join([]string{
	`(\d+[smhd])+ ago`,
	`\d{4}-\d\d-\d\d(T[\d:]+Z| [\d:]+ UTC)?`,
	`\d{8}-\d{6}-[0-9a-f]+`, // A repair's ID.
	`-[2-9a-z]{10} created`, // The hash that kustomize appends to a name.
}, "|"))

func stable(text string) string { return volatile.ReplaceAllString(text, "...") }

// checkPage runs the commands of a page's console blocks. It compares their output
// with the page's, and their exit codes with the block's first line, as in "console exit=0,1".
func (s shell) checkPage(t *testing.T, page string) {
	t.Helper()
	shown := readPage(t, page)
	recorded := codeBlock.ReplaceAllStringFunc(shown, func(block string) string {
		if !strings.HasPrefix(block, "```console") {
			return block
		}
		got := s.replay(t, block)
		if stable(got) == stable(block) {
			return block
		}
		if !*update {
			t.Errorf("the page shows\n%s\n\nbut the commands give\n%s\n\nIf that is right, run \"make transcripts\".", block, got)
		}
		return got
	})
	if *update && recorded != shown {
		must(t, os.WriteFile(inRepository(page), []byte(recorded), 0o600))
	}
}

func (s shell) replay(t *testing.T, block string) string {
	t.Helper()
	var text strings.Builder
	var codes []string
	for line := range strings.Lines(block) {
		if script, ok := strings.CutPrefix(line, "$ "); ok {
			output, code := s.run(t, strings.TrimSpace(script))
			text.WriteString(line + output)
			codes = append(codes, strconv.Itoa(code))
		}
	}
	return fmt.Sprintf("```console exit=%s\n%s```", strings.Join(codes, ","), &text)
}

// run returns all that a command prints, and its exit code. It interrupts a watch after the first pass.
func (s shell) run(t *testing.T, script string) (string, int) {
	t.Helper()
	cmd := s.command(t, script)
	pipe, err := cmd.StdoutPipe()
	must(t, err)
	cmd.Stderr = cmd.Stdout
	must(t, cmd.Start())
	// A watch that never says "Checked" must fail, and not hang.
	defer time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	var output strings.Builder
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		output.WriteString(lines.Text() + "\n")
		if strings.Contains(script, "--watch") && strings.Contains(lines.Text(), " Checked ") {
			must(t, cmd.Process.Signal(os.Interrupt))
		}
	}
	// Only drift may fail a command, so that -update cannot record a broken one.
	if err := cmd.Wait(); err != nil {
		if isDrift := cmd.ProcessState.ExitCode() == 1 && strings.HasPrefix(script, "kubectl usercluster "); !isDrift {
			t.Fatalf("%s: %v\n%s", script, err, &output)
		}
	}
	return output.String(), cmd.ProcessState.ExitCode()
}

func TestEveryTranscriptIsRun(t *testing.T) {
	for _, page := range allPages(t) {
		if has, isRun := len(codeBlocks(t, page, "console")) > 0, slices.Contains(taskPages, page); has != isRun {
			t.Errorf("%s: it has console blocks: %t; it is among taskPages: %t", page, has, isRun)
		}
	}
}
