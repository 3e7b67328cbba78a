package view

// Check is one thing that doctor looked at.
type Check struct {
	Subject string `json:"subject"`
	Health  Health `json:"status"`
	Detail  string `json:"detail"`
	Fix     string `json:"fix,omitempty"`
}

// Health is how a check came out.
type Health string

// The outcomes of a check.
const (
	Healthy   Health = "ok"
	Doubtful  Health = "warning"
	Unhealthy Health = "failed"
	Unchecked Health = "unchecked"
)
