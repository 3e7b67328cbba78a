package cards

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/view"
)

func TestTheRevertFormFitsSlackWhateverTheNotice(t *testing.T) {
	for _, count := range []int{1, 10, 11, 1000} {
		notice := &view.Notice{ID: "k3m7x2ab5qzd.5d41c02a", Revertible: count}
		for n := range count {
			notice.Calls = append(notice.Calls, view.Noticed{Call: fmt.Sprint("k3m7x2ab5qzd.1.", n), Title: strings.Repeat("語😀\n", 500), Revertible: true})
		}
		encoded, err := json.Marshal(RevertForm(notice))
		if err == nil {
			err = slacksim.CheckView(encoded)
		}
		if err != nil {
			t.Errorf("with %d calls: %v", count, err)
		}
	}
}
