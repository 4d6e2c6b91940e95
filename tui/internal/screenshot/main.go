//go:build unix

// Command screenshot runs a command in a terminal, types and waits as its flags
// say, in their order, and saves the screen as an SVG picture.
//
//	screenshot -o top.svg -wait PID -type M -- top
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"image/color"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/charmbracelet/x/vt"

	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/pseudoterm"
)

const (
	patience = 3 * time.Minute
	// settleTime lets the rest of a frame arrive, after the text that was waited for.
	settleTime = 500 * time.Millisecond
)

type step func(context.Context, *pseudoterm.Terminal) error

type shot struct {
	path          string
	width, height int
	light         bool
	steps         []step
}

func main() {
	var s shot
	flag.StringVar(&s.path, "o", "screenshot.svg", "write the picture to `FILE`")
	flag.IntVar(&s.width, "width", 120, "the terminal's columns")
	flag.IntVar(&s.height, "height", 30, "the terminal's lines")
	flag.BoolVar(&s.light, "light", false, "use a light background")
	flag.Func("wait", "wait until the screen shows `TEXT`", func(text string) error {
		s.steps = append(s.steps, func(ctx context.Context, t *pseudoterm.Terminal) error { return t.WaitFor(ctx, text) })
		return nil
	})
	flag.Func("type", "type `KEYS`, with the escapes of a Go string", func(escaped string) error {
		keys, err := strconv.Unquote(`"` + escaped + `"`)
		s.steps = append(s.steps, func(_ context.Context, t *pseudoterm.Terminal) error { return t.Type(keys) })
		return err
	})
	flag.Parse()
	if err := s.take(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "screenshot:", err)
		os.Exit(1)
	}
}

func (s shot) take(command []string) error {
	if len(command) == 0 {
		return errors.New("no command to run")
	}
	terminal, err := pseudoterm.Open(s.width, s.height)
	if err != nil {
		return err
	}
	defer terminal.Close()
	foreground, background := color.RGBA{0xe6, 0xed, 0xf3, 0xff}, color.RGBA{0x0d, 0x11, 0x17, 0xff}
	if s.light {
		foreground, background = color.RGBA{0x1f, 0x23, 0x28, 0xff}, color.RGBA{0xff, 0xff, 0xff, 0xff}
	}
	terminal.With(func(e *vt.Emulator) {
		e.SetForegroundColor(foreground)
		e.SetBackgroundColor(background)
	})

	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), "TERM=xterm-256color", "COLORTERM=truecolor", "NO_COLOR=")
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err := terminal.Start(cmd); err != nil {
		return err
	}
	defer func() {
		cancel()
		_ = cmd.Wait() // It ends by our signal.
	}()
	for _, step := range s.steps {
		if err := step(ctx, terminal); err != nil {
			return err
		}
	}
	time.Sleep(settleTime)
	var picture string
	terminal.With(func(e *vt.Emulator) { picture = drawSVG(e) })
	return os.WriteFile(s.path, []byte(picture), 0o644)
}
