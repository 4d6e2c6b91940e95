package watch

import (
	"path/filepath"
	"testing"

	"github.com/fsnotify/fsnotify"
)

func TestWhatPutsOffAReading(t *testing.T) {
	directory := t.TempDir()
	manifest, neighbour := filepath.Join(directory, "app.yaml"), filepath.Join(directory, "lock")
	files := &Files{Concern: func(path string) bool { return path == manifest }}
	for _, test := range []struct {
		event         fsnotify.Event
		pending, want bool
	}{
		{fsnotify.Event{Name: manifest, Op: fsnotify.Write}, true, true},
		{fsnotify.Event{Name: directory, Op: fsnotify.Create}, true, true},
		{fsnotify.Event{Name: neighbour, Op: fsnotify.Create}, true, false},
		{fsnotify.Event{Name: neighbour, Op: fsnotify.Create}, false, true},
		{fsnotify.Event{Name: neighbour, Op: fsnotify.Write}, false, false},
	} {
		if got := files.restartsQuiet(test.event, test.pending); got != test.want {
			t.Errorf("%s, pending: %t: got %t", test.event, test.pending, got)
		}
	}
}
