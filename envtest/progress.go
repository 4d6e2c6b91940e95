package envtest

import (
	"fmt"
	"io"
	"sync"
	"time"
)

// progress serialises the lines of clusters that start in parallel.
type progress struct {
	mu  sync.Mutex
	out io.Writer
}

func (p *progress) printf(format string, args ...any) {
	if p.out == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintf(p.out, format+"\n", args...)
}

// heartbeat repeats a message, with the time taken, until stop is called.
func (p *progress) heartbeat(message string) (stop func()) {
	started, done := time.Now(), make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(10 * time.Second):
				p.printf("%s (%s)", message, time.Since(started).Round(time.Second))
			}
		}
	}()
	return func() { done <- struct{}{} }
}
