package record

import "unicode/utf8"

// Clip shortens text to at most limit characters, the last of which marks the cut.
func Clip(text string, limit int) string {
	if len(text) <= limit || utf8.RuneCountInString(text) <= limit {
		return text
	}
	count := 0
	for at := range text {
		if count++; count == limit {
			return text[:at] + "…"
		}
	}
	return text
}

// ClipMiddle is Clip for text whose end matters too.
func ClipMiddle(text string, limit int) string {
	runes := []rune(text)
	if len(runes) <= limit {
		return text
	}
	return string(runes[:limit/2]) + "…" + string(runes[len(runes)-(limit-1)/2:])
}
