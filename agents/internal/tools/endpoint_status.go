package tools

import (
	"fmt"
	"net/http"
)

// statusError is an HTTP answer that is no success.
type statusError struct {
	status int
	header http.Header
	token  string // that the request carried
}

func (e *statusError) Error() string {
	return fmt.Sprintf("HTTP %d %s", e.status, http.StatusText(e.status))
}
