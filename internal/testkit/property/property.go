// Package property makes property tests repeatable.
package property

import (
	"flag"
	"strconv"
)

// Seed fixes rapid's seed and its number of checks. Call it in TestMain; -rapid.seed=0 still explores.
func Seed(checks int) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}
