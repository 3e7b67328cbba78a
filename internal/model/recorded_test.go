package model

import (
	"net/http"
	"os"
	"testing"

	"github.com/assent-bot/assent/config"
)

// recorded answers as llama.cpp b9222 did.
func recorded(t *testing.T, status int, name string) http.HandlerFunc {
	t.Helper()
	body, err := os.ReadFile("testdata/llama.cpp/" + name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	return respond(status, string(body))
}

func TestARealServersRefusalsAreUnderstood(t *testing.T) {
	for name, want := range map[string]string{
		"context-full":    "too small for the first request",
		"grammar-pattern": "narrow them down",
		"grammar-ref":     "narrow them down",
		"grammar-true":    "narrow them down",
	} {
		_, err := startStub(t, recorded(t, http.StatusBadRequest, name)).client(config.Chat).Step(t.Context(), opening())
		wantFault(t, err, want, false)
	}
	s := startStub(t, recorded(t, http.StatusBadRequest, "context-full"), respond(http.StatusOK, finished[config.Chat]))
	if reply, err := s.client(config.Chat).Step(t.Context(), afterReading(40_000)); err != nil || reply.Omitted.Bytes == 0 {
		t.Errorf("a later step gave %+v, %v", reply, err)
	}
}
