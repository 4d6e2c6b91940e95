package flux

import (
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
)

// A builder runs builds in a child process, one at a time.
//
// A few lines of replacements, vars, patches or aliases can make kustomize take any amount of
// memory or time, and only a process can be stopped from outside. Kustomize also prints advice
// to stderr, and exits on some input. None of that may reach the user from a tenant's files.
type builder struct {
	maxMemory int
	maxTime   time.Duration

	// users counts those who hold the turn or may soon. The last one ends the process.
	users atomic.Int32
	// turn is held for all builds of one artifact, and guards process.
	turn    chan struct{}
	process *process
}

// sharedBuilder serves all clusters, so that its limit on memory holds for a whole fleet.
// That limit leaves room for the parent in the 1 GiB that the monitor's Pod has.
var sharedBuilder = newBuilder(640<<20, 30*time.Second)

func newBuilder(maxMemory int, maxTime time.Duration) *builder {
	return &builder{maxMemory: maxMemory, maxTime: maxTime, turn: make(chan struct{}, 1)}
}

// maxStopped is how many builds of one artifact may end the process, before the rest are not tried.
const maxStopped = 3

// errBuilder is a failure that the files may not have caused, so another try may succeed.
var errBuilder = errors.New("the process that runs kustomize failed")

// keepAlive spares the start of a process for each artifact, until release is called.
func (b *builder) keepAlive() (release func()) {
	b.users.Add(1)
	return func() {
		if b.users.Add(-1) > 0 {
			return
		}
		select {
		case b.turn <- struct{}{}:
			b.stop()
			<-b.turn
		default:
			// A new user has come meanwhile, and ends the process in turn.
		}
	}
}

// A buildFunc does what rebuild does, on the files of one artifact.
type buildFunc func(spec *BuildSpec, variables map[string]variable, digest string) (*build, error)

// withArtifact has an artifact unpacked, and lets use build from it.
func (b *builder) withArtifact(ctx context.Context, packed []byte, digest string, all *budget, use func(buildFunc)) error {
	defer b.keepAlive()()
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	load := request{Packed: packed, Digest: digest}
	loaded, err := b.ask(ctx, load)
	if err == nil {
		err = all.spend(loaded.Size)
	}
	if err != nil {
		return err
	}
	stopped := 0
	use(func(spec *BuildSpec, variables map[string]variable, digest string) (*build, error) {
		if b.process == nil {
			if stopped++; stopped >= maxStopped {
				return nil, fmt.Errorf("%d other builds of its artifact had to be stopped", maxStopped)
			}
			if _, err := b.ask(ctx, load); err != nil {
				return nil, err
			}
		}
		// These types always encode.
		encoded, _ := json.Marshal(spec)
		built, err := b.ask(ctx, request{Spec: encoded, Variables: variables, Digest: digest})
		return built.Build, err
	})
	return nil
}

// ask sends one request, and starts a process if there is none. One that gives no answer is ended.
func (b *builder) ask(ctx context.Context, question request) (answer response, err error) {
	if b.process == nil {
		if b.process, err = startProcess(b.maxMemory); err != nil {
			return answer, fmt.Errorf("%w: %w", errBuilder, err)
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, b.maxTime, fmt.Errorf("it takes longer than the limit of %s", b.maxTime))
	defer cancel()
	p := b.process
	answered, killed := make(chan struct{}), false
	var asking parallel.WaitGroup
	asking.Go(func() {
		defer close(answered)
		if err = p.requests.Encode(question); err == nil {
			err = p.responses.Decode(&answer)
		}
	})
	select {
	case <-answered:
	case <-ctx.Done():
		p.kill()
		killed = true
	}
	if asking.Wait(); !killed && err == nil {
		return answer, answer.err()
	}
	switch b.stop(); {
	case ctx.Err() != nil:
		return response{}, context.Cause(ctx)
	case p.ProcessState.ExitCode() == exitOutOfMemory:
		return response{}, fmt.Errorf("it needs more memory than the limit of %d MiB", b.maxMemory>>20)
	default:
		return response{}, fmt.Errorf("%w: %s", errBuilder, p.ProcessState)
	}
}

func (b *builder) stop() {
	if b.process != nil {
		b.process.kill()
		// The caller reads the exit code, where it matters.
		_ = b.process.Wait()
		b.process = nil
	}
}

// A process is this program once more, in the role that serveBuilds gives it.
type process struct {
	*exec.Cmd

	requests  *gob.Encoder
	responses *gob.Decoder
}

func startProcess(maxMemory int) (*process, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	command := exec.Command(program) //nolint:noctx // It serves several clusters, and outlives the context of each.
	// It gets no credentials, and no PATH on which to find Git. Its stderr is dropped.
	command.Env = []string{fmt.Sprint(builderVariable, "=", maxMemory)}
	in, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	return &process{command, gob.NewEncoder(in), gob.NewDecoder(out)}, nil
}

// kill has no effect on a process that has ended.
func (p *process) kill() { _ = p.Process.Kill() }
