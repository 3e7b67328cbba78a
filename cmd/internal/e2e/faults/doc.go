// Package faults tests Assent as real processes, while they and everything around them fail.
//
// The harness runs briefly with the other tests. Its long form is:
//
//	go test ./cmd/internal/e2e/faults -run TestNothingIsLost -v -timeout 1h -runs 1250 -seed 1
//
// The seed fixes the calls, the owners' answers and the order of the faults. Where each fault lands is up to the machine.
// With -artifacts, the replicas' logs are kept.
package faults
