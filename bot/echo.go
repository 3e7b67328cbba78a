package bot

import (
	"bytes"
	"io"
	"net/http"

	"github.com/tidwall/sjson"
)

// withoutEcho drops the copy of a message that Slack's reply carries. Nothing reads it,
// and decoding its blocks costs more than the rest of the request.
type withoutEcho struct{ *http.Transport }

func (t withoutEcho) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	if trimmed, err := sjson.DeleteBytes(body, "message"); err == nil {
		body = trimmed
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}
