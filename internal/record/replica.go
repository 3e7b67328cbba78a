package record

// Replica is what a running daemon tells the others.
type Replica struct {
	ID    string            `json:"id"`
	Host  string            `json:"host"`
	Slack bool              `json:"slack"`
	Files map[string]string `json:"files"` // each agent file's digest
}
