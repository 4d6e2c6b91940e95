package plan

import (
	"fmt"
	"io"
	"net/http"
)

// A PodFile is a file that a Pod serves by plain HTTP.
type PodFile struct {
	Namespace, Pod string
	Port           int
	Path           string
	// Limit is the size in bytes past which the file is refused.
	Limit int64
}

// ReadFile returns the file in a response, and closes that. Its errors quote nothing that was sent.
func ReadFile(response *http.Response, limit int64) ([]byte, error) {
	defer response.Body.Close()
	tooLarge := fmt.Errorf("the file is larger than the limit of %d MiB", limit>>20)
	switch {
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("the answer is %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	case response.ContentLength > limit:
		return nil, tooLarge
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("the answer broke off after %d bytes", len(content))
	case int64(len(content)) > limit:
		return nil, tooLarge
	}
	return content, nil
}
