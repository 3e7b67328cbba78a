package model

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const (
	checkTimeout   = 15 * time.Second
	maxModelsNamed = 8
)

// Check verifies the key and the model's name without spending tokens.
// A server that answers but does not list its models passes.
func (c *Client) Check(ctx context.Context, model string) error {
	if c.broken != nil {
		return c.broken
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()

	// Asking by name finds aliases, which lists leave out; but many servers have only the list.
	path := c.format.modelsPath()
	one, err := c.fetch(ctx, exchange{method: http.MethodGet, path: path + "/" + url.PathEscape(model)})
	if err == nil && one.Get("id").Exists() {
		return nil
	}
	list, err := c.fetch(ctx, exchange{method: http.MethodGet, path: path})
	switch statusOf(err) {
	case http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return nil
	}
	if err != nil {
		return err
	}
	return c.findModel(list, model)
}

func (c *Client) findModel(list gjson.Result, model string) error {
	if !list.Get("data").Exists() {
		return nil
	}
	entries := list.Get("data").Array()
	if len(entries) == 1 && entries[0].Get("owned_by").Str == "llamacpp" {
		return nil // it serves its one model under any name
	}
	var names []string
	for _, entry := range entries {
		name := entry.Get("id").Str
		// Gemini lists its models with a prefix, and Ollama with a tag.
		if name == model || name == "models/"+model || name == model+":latest" {
			return nil
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		return c.faultf("has no model %q, nor any other: load one there", model)
	}
	some := strings.Join(names[:min(len(names), maxModelsNamed)], ", ")
	return c.faultf("has no model %q: name one that it has, such as %s", model, c.quotable(some))
}
