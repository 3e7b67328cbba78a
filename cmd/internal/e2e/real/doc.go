// Package real tests Assent against outside programs that are too heavy for the ordinary tests.
// Its tests have the build tag real. `bash .ci/real` installs the programs and runs them.
package real
