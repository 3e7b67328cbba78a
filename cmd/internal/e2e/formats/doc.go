// Package formats holds Assent to what earlier releases stored in Redis and exported from Go.
//
// testdata/format-N.txt is a namespace as a daemon left it. Once released, a set is never written again:
// it stands for the data of those who upgrade. To write the current format's set, or add new names to docs/api.txt:
//
//	go test ./cmd/internal/e2e/formats -run TestGenerate -generate
//	go test ./cmd/internal/e2e/formats -run TestNoExportedName -update
package formats
