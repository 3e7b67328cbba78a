package mask

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
)

// Handler masks each record's message and attributes before next sees them.
// It calls current for every record, because secrets change as files are reloaded.
func Handler(next slog.Handler, current func() *Masker) slog.Handler {
	return &handler{root: next, current: current, next: func(*Masker) slog.Handler { return next }}
}

type handler struct {
	root    slog.Handler
	current func() *Masker
	// next applies WithAttrs late, since an attribute can be attached before its secret is known.
	next func(*Masker) slog.Handler
}

func (h *handler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.root.Enabled(ctx, level)
}

func (h *handler) Handle(ctx context.Context, record slog.Record) error {
	m := h.current()
	masked := slog.NewRecord(record.Time, record.Level, m.Text(record.Message), record.PC)
	for attr := range record.Attrs {
		masked.AddAttrs(m.attr(attr))
	}
	return h.next(m).Handle(ctx, masked)
}

func (h *handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &handler{h.root, h.current, func(m *Masker) slog.Handler { return h.next(m).WithAttrs(m.attrs(attrs)) }}
}

func (h *handler) WithGroup(name string) slog.Handler {
	return &handler{h.root, h.current, func(m *Masker) slog.Handler { return h.next(m).WithGroup(m.Text(name)) }}
}

func (m *Masker) attrs(attrs []slog.Attr) []slog.Attr {
	masked := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		masked[i] = m.attr(attr)
	}
	return masked
}

// attr keeps a value's type unless it holds a secret.
func (m *Masker) attr(attr slog.Attr) slog.Attr {
	key, value := m.Text(attr.Key), attr.Value.Resolve()
	if value.Kind() == slog.KindGroup {
		return slog.GroupAttrs(key, m.attrs(value.Group())...)
	}
	for _, text := range renderings(value) {
		if m.Holds(text) {
			return slog.String(key, m.Text(text))
		}
	}
	return slog.Attr{Key: key, Value: value}
}

// renderings lists the ways in which a text or JSON handler might write value.
func renderings(value slog.Value) []string {
	if value.Kind() != slog.KindAny {
		return []string{value.String()}
	}
	if raw, ok := value.Any().([]byte); ok {
		return []string{string(raw)}
	}
	encoded, _ := json.Marshal(value.Any()) // what does not encode is not written as JSON either
	return []string{fmt.Sprintf("%+v", value.Any()), string(encoded)}
}
