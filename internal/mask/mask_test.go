package mask

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
)

func TestText(t *testing.T) {
	m := New([]string{"hunter22", "hunter22-long", ""}, []string{`p"a/s <é>`, "long-tail"})
	for text, want := range map[string]string{
		"nothing here":              "nothing here",
		"a hunter22 b hunter22":     "a [secret] b [secret]",
		"hunter22-long!":            "[secret]!",
		"hunter22-long-tail.":       "[secret].",
		`{"k":"p\"a/s <é>"}`:        `{"k":"[secret]"}`,
		`p\"a/s \u003cé\u003e`:      Mark,
		`p\"a/s <\u00e9>`:           Mark,
		`p\"a\/s <é>`:               Mark,
		"?k=p%22a%2Fs+%3C%C3%A9%3E": "?k=[secret]",
		"/p%22a%2Fs%20%3C%C3%A9%3E": "/[secret]",
	} {
		if got := m.Text(text); got != want || m.Holds(text) != (text != want) {
			t.Errorf("%q: got %q, holds %v; want %q", text, got, m.Holds(text), want)
		}
	}
}

func TestNilMaskerFindsNothing(t *testing.T) {
	var m *Masker
	if m.Text("hunter22") != "hunter22" || m.Holds("hunter22") {
		t.Error("a nil Masker found a secret")
	}
}

type lazy string

func (l lazy) LogValue() slog.Value { return slog.StringValue(string(l)) }

func TestHandlerMasksEverythingItIsGiven(t *testing.T) {
	const secret = "hunter22"
	var out strings.Builder
	var current *Masker
	log := slog.New(Handler(slog.NewJSONHandler(&out, nil), func() *Masker { return current }))
	log = log.With("attached", secret).WithGroup("g")
	current = New([]string{secret})

	log.Debug("below the level")
	log.Info("saw "+secret, "err", fmt.Errorf("dialling: %w", errors.New(secret)), "lazy", lazy(secret), "bytes", []byte(secret),
		"pointer", struct{ P *string }{new(secret)}, slog.Group("inner", "list", []string{secret}), "count", 3)

	line := out.String()
	if strings.Contains(line, secret) || strings.Count(line, Mark) != 7 || strings.Count(line, "\n") != 1 {
		t.Errorf("want one line with seven marks and no secret, got %s", line)
	}
	if !strings.Contains(line, `"g":{"err":"dialling: [secret]"`) || !strings.Contains(line, `"count":3`) {
		t.Errorf("the record lost its shape: %s", line)
	}
}
