package need

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
)

// spy notes how a test would have ended.
type spy struct {
	testing.TB
	ending string
}

func (s *spy) Skip(args ...any) { s.end("skip: " + fmt.Sprint(args...)) }

func (s *spy) Fatalf(format string, args ...any) { s.end("fail: " + fmt.Sprintf(format, args...)) }

func (s *spy) end(how string) {
	s.ending = how
	runtime.Goexit()
}

func ending(t *testing.T, test func(testing.TB)) string {
	s, done := &spy{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		test(s)
	}()
	<-done
	return s.ending
}

func TestProgramReturnsTheFirstThatIsThere(t *testing.T) {
	self, err := os.Executable()
	if got := Program(t, "no-such-program", self); got != self {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestAMissingProgramSkipsUnlessSkipsAreForbidden(t *testing.T) {
	const why = "node is not on PATH (apt install nodejs, or brew install node)"
	announced.Store(why, true) // this skip is not a real one
	t.Setenv("PATH", t.TempDir())
	for forbidden, want := range map[string]string{"": "skip: ", "1": "fail: "} {
		t.Setenv("ASSENT_NO_SKIPS", forbidden)
		if got := ending(t, func(t testing.TB) { Program(t, "node") }); !strings.HasPrefix(got, want+why) {
			t.Errorf("with ASSENT_NO_SKIPS=%s, got %q", forbidden, got)
		}
	}
}
