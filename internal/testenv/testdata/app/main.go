// Command app is what the tests' Pods run on a real node. It runs for ever, unless $EXIT_CODE
// is set: then it exits with that code after $EXIT_AFTER. It ignores SIGTERM, and so uses up
// its grace period.
package main

import (
	"math"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"
)

func main() {
	signal.Ignore(syscall.SIGTERM)
	code, err := strconv.Atoi(os.Getenv("EXIT_CODE"))
	after, _ := time.ParseDuration(os.Getenv("EXIT_AFTER"))
	if err != nil {
		after = math.MaxInt64
	}
	time.Sleep(after)
	os.Exit(code)
}
