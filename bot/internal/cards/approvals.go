package cards

import (
	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/view"
)

// quorum says how many people an open card needs, and who has agreed. It is empty where one owner's yes is enough.
func quorum(card *view.Card) []slack.Block {
	needs, agreed := card.Quorum()
	if needs == "" {
		return nil
	}
	parts := []inline{bold(shortLine(needs)), words(" Nobody has agreed yet.")}
	if len(agreed) > 0 {
		parts = append(append(append(parts[:1], words(" Agreed so far: ")), persons(agreed)...), words("."))
	}
	return []slack.Block{paragraph(parts...)}
}

func persons(ids []string) []inline {
	var parts []inline
	for i, id := range ids {
		switch {
		case i == 0:
		case i == len(ids)-1:
			parts = append(parts, words(" and "))
		default:
			parts = append(parts, words(", "))
		}
		parts = append(parts, person(id))
	}
	return parts
}
