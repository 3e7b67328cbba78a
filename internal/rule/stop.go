package rule

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

// A model writes these, and matching can take time exponential in a glob's alternatives.
const (
	maxStops        = 20
	maxStopGlob     = 512
	maxStopBranches = 3
)

// Tally is what a run has done with one tool, the call being judged included.
type Tally struct {
	Calls, Objects, Errors int
}

// parseStop accepts only a condition that the host can observe.
func parseStop(v *value) (record.Stop, bool) {
	stop := record.Stop{Signal: record.Signal(strings.ToLower(plainText(v.get("signal"))))}
	switch stop.Signal {
	case record.SignalCalls, record.SignalObjects, record.SignalErrors:
		over, err := strconv.Atoi(plainText(v.get("over")))
		stop.Over = over
		return stop, err == nil && over >= 0
	case record.SignalArgument:
		stop.Name, stop.Glob = plainText(v.get("name")), plainText(v.get("glob"))
		modest := len(stop.Glob) <= maxStopGlob && strings.Count(stop.Glob, "{") <= maxStopBranches
		return stop, stop.Name != "" && modest && newPathGlob(stop.Glob).anchor != anchorUnknown
	default:
		return stop, false
	}
}

// Tripped says what tripped a stop condition, and is empty if nothing did.
// An argument that is missing or cannot be read as a path has left its glob.
func Tripped(stop record.Stop, seen Tally, args Args) string {
	var n int
	switch stop.Signal {
	case record.SignalCalls:
		n = seen.Calls
	case record.SignalObjects:
		n = seen.Objects
	case record.SignalErrors:
		n = seen.Errors
	case record.SignalArgument:
		inside := compileCondition(stop.Name, config.Condition{Glob: []string{stop.Glob}}, false)
		if inside.holds(&call{args: args.object(), schema: &schema{}}) {
			return ""
		}
		return fmt.Sprintf("%s is not within %s", text.Cut(stop.Name, shortText), stop.Glob)
	default:
		return fmt.Sprintf("the stop condition %q cannot be checked", stop.Signal)
	}
	if n <= stop.Over {
		return ""
	}
	return fmt.Sprintf("%s, over the limit of %d", text.Count(n, strings.TrimSuffix(string(stop.Signal), "s")), stop.Over)
}
