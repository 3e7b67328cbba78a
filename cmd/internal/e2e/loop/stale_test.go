package loop

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

// A replica that was frozen can wake and send an old drawing, of which nothing is stored.
func TestALateTapMendsACardThatAnOldDrawingHasOverwritten(t *testing.T) {
	o := serving(t, "")
	run := o.Start(rig.Step{write("a.txt")})
	card := o.Card("a.txt")
	o.Tap(card, "approve")
	o.Becomes(card, "It ran.")
	o.closing(run)

	response, err := http.PostForm(o.Slack.APIURL()+"chat.update", url.Values{
		"token": {slacksim.BotToken}, "channel": {card.Channel}, "ts": {card.TS}, "text": {"An old drawing"},
	})
	o.Must(err)
	o.Must(response.Body.Close())
	o.Becomes(card, "An old drawing")
	o.Tap(card, "approve")
	o.Becomes(card, "It ran.")
	o.written("a.txt")
}
