package parallel

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// A panicError says where a panic happened. It quotes only the runtime's own
// messages, since any other value may hold a secret.
type panicError struct{ cause string }

func (e *panicError) Error() string { return "internal error, please report it: " + e.cause }

// Recover calls work and turns a panic into an error, so that a fault of ours on
// one object or cluster ends neither the run nor the watch.
func Recover(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = describe(value)
		}
	}()
	return work()
}

// describe must be called by the deferred function, while the stack still shows the panic.
func describe(value any) *panicError {
	if passedOn, ok := value.(*panicError); ok {
		return passedOn
	}
	cause := fmt.Sprintf("a panic with a %T", value)
	if fault, ok := value.(runtime.Error); ok {
		cause = fault.Error()
	}
	var stack [32]uintptr
	frames := runtime.CallersFrames(stack[:runtime.Callers(1, stack[:])])
	for unwinding, more := false, true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if unwinding && !strings.HasPrefix(frame.Function, "runtime.") {
			cause += fmt.Sprintf(" in %s (%s:%d)", path.Base(frame.Function), path.Base(frame.File), frame.Line)
			break
		}
		unwinding = unwinding || frame.Function == "runtime.gopanic"
	}
	return &panicError{cause}
}
