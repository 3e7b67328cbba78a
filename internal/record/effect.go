package record

// Effect is what a call would do, worked out by the host from the call and the agent's file.
type Effect struct {
	Title         string   `json:"title"`                   // completes "Bea wants to …"
	Objects       int      `json:"objects"`                 // how many things it touches
	ObjectsName   string   `json:"objects_name,omitempty"`  // the argument that was counted
	Reversibility string   `json:"reversibility,omitempty"` // as in the agent file; empty when undeclared
	Reach         string   `json:"reach,omitempty"`
	People        []string `json:"people,omitempty"` // mail addresses among the pinned arguments
	Places        []string `json:"places,omitempty"` // channels and web hosts among them
	Claims        *Claims  `json:"claims,omitempty"`
}
