package record

import "encoding/json"

// Tool is an MCP tool as its server described it.
type Tool struct {
	Name        string          `json:"name"` // SERVER.TOOL
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema"`
	Claims      *Claims         `json:"claims,omitempty"` // nil when the server gave no annotations
	// Fingerprint changes with the schema and with the server's command, arguments, folder, sandbox, URL or login.
	Fingerprint string `json:"fingerprint"`
}

// Claims are a server's own annotations of a tool, with the protocol's defaults applied.
type Claims struct {
	ReadOnly    bool `json:"read_only,omitempty"`
	Destructive bool `json:"destructive,omitempty"`
	OpenWorld   bool `json:"open_world,omitempty"`
}

// Offer is a tool as the model sees it.
type Offer struct {
	Name        string          `json:"name"` // SERVER.TOOL
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema"`
}

// Brief is what a run freezes at its start. Runs with the same brief share one copy.
type Brief struct {
	Model  string  `json:"model"`
	System string  `json:"system"`
	Offers []Offer `json:"offers"`
	Tools  []Tool  `json:"tools"` // also those hidden from the model, which previews and undos may use
	// AnyTool is set where the caller runs the tools, which go by its own names and have no schema.
	AnyTool bool `json:"-"`
}

// Tool finds a tool by its full name.
func (b *Brief) Tool(name string) (Tool, bool) {
	if b.AnyTool {
		return Tool{Name: name, Schema: json.RawMessage(`{"type":"object"}`), Fingerprint: CallersBrief}, true
	}
	for _, tool := range b.Tools {
		if tool.Name == name {
			return tool, true
		}
	}
	return Tool{}, false
}
