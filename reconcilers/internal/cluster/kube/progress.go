package kube

import (
	"context"
	"time"
)

type answerKey struct{}

// OnAnswer returns a context under which each answer is reported, with how long it took.
func OnAnswer(ctx context.Context, answered func(took time.Duration)) context.Context {
	return context.WithValue(ctx, answerKey{}, answered)
}

func reportAnswer(ctx context.Context, asked time.Time) {
	if answered, ok := ctx.Value(answerKey{}).(func(time.Duration)); ok {
		answered(time.Since(asked))
	}
}
