package envtest

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	kindexec "sigs.k8s.io/kind/pkg/exec"
)

// debugLines matches what kubeadm prints only because kind makes it verbose: each frame of a stack trace, and its log.
var debugLines = regexp.MustCompile(`(?m)^\S+\n\t\S+\.(go|s):\d+$\n?|^I\d{4} .*\n?`)

// withOutput adds what a failed command printed, which kind's errors leave out.
func withOutput(err error) error {
	if run := kindexec.RunErrorForError(err); run != nil {
		return fmt.Errorf("%w\n%s", err, lastLines(debugLines.ReplaceAll(run.Output, nil)))
	}
	return err
}

// explain adds the API server's last words to a failure of kubeadm, which knows only that it got no answer.
func (s *kindServer) explain(ctx context.Context, err error) error {
	if !strings.Contains(err.Error(), "failed to init node with kubeadm") {
		return withOutput(err)
	}
	log, _ := s.onNode(ctx, "sh", "-c", "crictl logs $(crictl ps --latest --quiet --state exited --name kube-apiserver) 2>&1")
	if len(log) == 0 {
		return withOutput(err)
	}
	return fmt.Errorf("%w\nkube-apiserver exited:\n%s", withOutput(err), lastLines(log))
}
