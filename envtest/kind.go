package envtest

import (
	"context"
	"fmt"
)

func startKind(context.Context, string, kubeVersion, *progress) (backend, error) {
	return nil, fmt.Errorf("%w: the kind back end", ErrUnsupported)
}
