package text

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/assent-bot/assent/internal/testkit/property"
)

func TestMain(m *testing.M) {
	property.Seed(200)
	os.Exit(m.Run())
}

func TestWording(t *testing.T) {
	for got, want := range map[string]string{
		Cut("short", 5):                        "short",
		Cut("longer", 5):                       "long…",
		Cut("😀😀😀", 4):                          "😀…",
		CutMiddle("/srv/payroll/2026.csv", 12): "/srv/…6.csv",
		List(nil):                              "",
		List([]string{"a", "b", "c"}):          "a, b and c",
		Join([]string{"a", "b"}, "or"):         "a or b",
		Count(1, "call"):                       "1 call",
		Count(1840, "call"):                    "1,840 calls",
		Count(2, "person"):                     "2 people",
		Quote("<é>\n"):                         `"<é>\n"`,
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestACutFitsAndIsMarked(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		s, limit := rapid.String().Draw(t, "text"), rapid.IntRange(4, 40).Draw(t, "limit")
		for _, cut := range []string{Cut(s, limit), CutMiddle(s, limit)} {
			if Length(cut) > limit || !utf8.ValidString(cut) || cut != s && !strings.Contains(cut, "…") {
				t.Fatalf("%q was cut to %q", s, cut)
			}
		}
		var back string
		if err := json.Unmarshal([]byte(Quote(s)), &back); err != nil || back != s {
			t.Fatalf("%q was quoted as %s", s, Quote(s))
		}
	})
}
