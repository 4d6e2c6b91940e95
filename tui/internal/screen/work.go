package screen

import tea "charm.land/bubbletea/v2"

// A Reply is a message that the application calls, on the goroutine of Update.
type Reply func() tea.Cmd

// Go runs work in the background, and then done on the goroutine of Update.
func Go[T any](work func() T, done func(T) tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		result := work()
		return Reply(func() tea.Cmd { return done(result) })
	}
}

// inlineLimit is about as many rows as can be filtered and sorted in 2 ms.
const inlineLimit = 1500

// A Worker keeps a result up to date without holding up the keyboard.
// Its zero value is ready for use.
type Worker[T any] struct {
	running bool
	// asked and delivered count requests, so that an overtaken result is dropped.
	asked, delivered int
	waiting          func() tea.Cmd
}

// Do computes a result from size rows and passes it to done: at once if they are
// few, and else in the background. Of the requests that arrive meanwhile, only
// the last is carried out.
func (w *Worker[T]) Do(size int, work func() T, done func(T)) tea.Cmd {
	w.asked++
	request := w.asked
	w.waiting = nil
	if size <= inlineLimit {
		w.delivered = request
		done(work())
		return nil
	}
	start := func() tea.Cmd {
		w.running, w.waiting = true, nil
		return Go(work, func(result T) tea.Cmd {
			w.running = false
			if request > w.delivered {
				w.delivered = request
				done(result)
			}
			if w.waiting == nil {
				return nil
			}
			return w.waiting()
		})
	}
	if w.running {
		w.waiting = start
		return nil
	}
	return start()
}

// Busy reports whether the last request has yet to be answered.
func (w *Worker[T]) Busy() bool { return w.delivered < w.asked }
