// Package property makes property tests repeatable.
package property

import (
	"flag"
	"strconv"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

// Seed fixes rapid's seed and its number of checks. Call it in TestMain; -rapid.seed=0 still explores.
func Seed(checks int) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

var checking sync.Mutex

// Check is rapid.Check, one test at a time. A generator names itself at first use, which races with
// another test's draw from it, and some of rapid's own generators are shared by all tests.
func Check(t *testing.T, holds func(*rapid.T)) {
	t.Helper()
	checking.Lock()
	defer checking.Unlock()
	rapid.Check(t, holds)
}
