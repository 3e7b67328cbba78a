package model

// WireName is the name under which every model API takes a tool, and which no other tool shares.
func WireName(full string) string { return wireName(full) }
