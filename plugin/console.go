package plugin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	cliprinters "k8s.io/cli-runtime/pkg/printers"

	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/printers"
)

// A console is the process's streams. Only data goes to Out.
type console struct{ genericiooptions.IOStreams }

// notef writes a line to standard error.
func (c console) notef(format string, args ...any) {
	fmt.Fprintln(c.ErrOut, printers.EscapeText(fmt.Sprintf(format, args...)))
}

func (c console) color() bool { return cliprinters.AllowsColorOutput(c.Out) }

// canAsk reports whether somebody can answer a question.
func (c console) canAsk() bool { return cliprinters.IsTerminal(c.In) }

// canDraw reports whether w is a terminal that can move its cursor.
func canDraw(w io.Writer) bool { return cliprinters.IsTerminal(w) && os.Getenv("TERM") != "dumb" }

func (c console) progress(activity string) *printers.Progress {
	return printers.StartProgress(c.ErrOut, canDraw(c.ErrOut), activity)
}

// confirm takes anything but a whole line that says yes for no.
func (c console) confirm(ctx context.Context, question string) (bool, error) {
	fmt.Fprintf(c.ErrOut, "\n%s [y/N] ", question)
	answer, err := bufio.NewReader(interruptible{ctx, c.In}).ReadString('\n')
	fmt.Fprintln(c.ErrOut)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return err == nil && (answer == "y" || answer == "yes"), err
}

// An interruptible reader gives way to Ctrl-C, which a read of standard input does not.
type interruptible struct {
	ctx context.Context
	in  io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	var n int
	// An abandoned read must not write to the caller's buffer.
	buffer, done := make([]byte, min(len(p), 64<<10)), make(chan error, 1)
	go func() {
		var err error
		n, err = r.in.Read(buffer)
		done <- err
	}()
	select {
	case err := <-done:
		return copy(p, buffer[:n]), err
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}
