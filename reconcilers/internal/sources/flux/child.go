package flux

import (
	"encoding/gob"
	"encoding/json"
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
)

const (
	// builderVariable makes the program a builder's child process. Its value is the limit on memory, in bytes.
	builderVariable = "KUBECTL_USERCLUSTER_BUILDER"
	// exitOutOfMemory differs from the codes of log.Fatal and of a crash.
	exitOutOfMemory = 3
)

// A request without a Spec has the child unpack an artifact. One with a Spec builds from the latest artifact.
type request struct {
	Packed []byte
	// Spec is a BuildSpec in JSON, since gob would turn a patch's empty target into none.
	Spec      []byte
	Variables map[string]variable
	// Digest is what the artifact or the build must have.
	Digest string
}

type response struct {
	// Size counts the packed and unpacked bytes of an artifact.
	Size    int
	Build   *build
	Failure string
}

func (r response) err() error {
	switch r.Failure {
	case "":
		return nil
	case errUnproven.Error():
		return errUnproven
	default:
		return errors.New(r.Failure)
	}
}

//nolint:gochecknoinits // Any program that imports the library must be able to be the child, with no line in its main.
func init() {
	if maxMemory, err := strconv.ParseInt(os.Getenv(builderVariable), 10, 64); err == nil {
		var serving parallel.WaitGroup
		serving.Go(func() {
			defer os.Exit(0)
			serveBuilds()
		})
		limitMemory(maxMemory)
	}
}

// serveBuilds answers requests until stdin ends. It reads on during a build, so that it ends with its parent.
func serveBuilds() {
	questions := make(chan request)
	var building parallel.WaitGroup
	building.Go(func() {
		var c child
		responses := gob.NewEncoder(os.Stdout)
		for question := range questions {
			// This fails only if the parent is gone.
			_ = responses.Encode(c.answer(question))
		}
	})
	for requests := gob.NewDecoder(os.Stdin); ; {
		var question request
		if requests.Decode(&question) != nil {
			return
		}
		questions <- question
	}
}

// A child holds the files of the latest artifact.
type child struct{ files *tree }

func (c *child) answer(question request) (answer response) {
	err := parallel.Recover(func() (err error) {
		if question.Spec == nil {
			size := &budget{limit: maxAllArtifacts}
			c.files, err = unpack(question.Packed, question.Digest, size)
			answer.Size = int(size.spent.Load())
			return err
		}
		var spec BuildSpec
		if err := json.Unmarshal(question.Spec, &spec); err != nil {
			return err
		}
		answer.Build, err = rebuild(c.files, &spec, question.Variables, question.Digest)
		return err
	})
	if err != nil {
		answer.Failure = err.Error()
	}
	return answer
}

// limitMemory ends the process once it holds more than the limit. Go has only a soft limit, and not every system has rlimits.
func limitMemory(limit int64) {
	// Garbage is collected well before the limit, and a long copy on one thread leaves another for this loop.
	debug.SetMemoryLimit(limit * 3 / 4)
	runtime.GOMAXPROCS(max(2, runtime.GOMAXPROCS(0)))
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range time.Tick(5 * time.Millisecond) {
		if metrics.Read(samples); samples[0].Value.Uint64()-samples[1].Value.Uint64() > uint64(limit) {
			os.Exit(exitOutOfMemory)
		}
	}
}
