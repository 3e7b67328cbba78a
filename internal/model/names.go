package model

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/assent-bot/assent/internal/record"
)

const (
	maxNameLength = 64
	nameSeparator = "__"
	nameHashBytes = 6
)

// A tool is an offer with a name and a schema that every API takes.
type tool struct {
	full        string // SERVER.TOOL
	name        string
	description string
	schema      json.RawMessage
}

// offer prepares a run's tools, and maps their wire names back to SERVER.TOOL.
func offer(offers []record.Offer) ([]tool, map[string]string, error) {
	tools := make([]tool, len(offers))
	names := make(map[string]string, len(offers))
	for i, o := range offers {
		name := wireName(o.Name)
		if other, taken := names[name]; taken {
			return nil, nil, fmt.Errorf("the tools %q and %q would have the same name for the model: block one of them", other, o.Name)
		}
		names[name] = o.Name
		tools[i] = tool{o.Name, name, o.Description, acceptableSchema(o.Schema)}
	}
	return tools, names, nil
}

// wireName turns SERVER.TOOL into SERVER__TOOL where that is legal and can be read only one way.
// Any other name is simplified and ends in a hash. Those never hold the separator, so the two kinds cannot meet.
func wireName(full string) string {
	server, name, dotted := strings.Cut(full, ".")
	plain := server + nameSeparator + name
	if dotted && isWireWord(plain) && isLetter(rune(plain[0])) && strings.Index(plain, nameSeparator) == len(server) {
		return plain
	}
	stem := strings.Join(strings.FieldsFunc(full, func(r rune) bool { return r == '_' || !isWireRune(r) }), "_")
	if stem == "" || !isLetter(rune(stem[0])) {
		stem = "tool_" + stem // Gemini wants a letter first
	}
	stem = strings.TrimRight(stem[:min(len(stem), maxNameLength-1-2*nameHashBytes)], "_")
	hash := sha256.Sum256([]byte(full))
	return fmt.Sprintf("%s_%x", stem, hash[:nameHashBytes])
}

// isWireWord reports whether every API takes word as a tool's name or a call's id.
func isWireWord(word string) bool {
	return word != "" && len(word) <= maxNameLength && !strings.ContainsFunc(word, func(r rune) bool { return !isWireRune(r) })
}

func isWireRune(r rune) bool {
	return isLetter(r) || '0' <= r && r <= '9' || r == '_' || r == '-'
}

func isLetter(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}
