package slack_test

import (
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

func TestReplyWorksOnAPhone(t *testing.T) {
	o := open(t, rig.Options{}, "")
	run := o.Ended(o.Start()).ID
	closing := o.Offering("reply", run)
	o.Until("the thread to be known", func() bool {
		return rig.Read(o.Rig, store.Thread(record.Place{Channel: closing.Channel, TS: closing.TS}).Exists)
	})
	next := func() {
		o.Until("the reply's run", func() bool { return rig.Read(o.Rig, store.Run(run).OrNew).ContinuedBy != "" })
		run = o.Ended(rig.Read(o.Rig, store.Run(run).OrNew).ContinuedBy).ID
	}

	p := o.phone(rig.Owner)
	p.tap(article(closing), "Reply")
	p.fill("To bea", "Initech is a customer")
	p.fits("reply")
	p.tap("#modal", "Send")
	p.shows("Bea has your reply")
	p.tap("#modal", "Close")
	next()

	p.tap(article(closing), "Write in thread")
	p.until(`(box => box.value === "@assent " && (box.value += "and so is Globex"))(document.querySelector("#command"))`)
	p.tap("#composer", "Send")
	next()
	has(t, o.Heard(run).Told(), "Initech is a customer", `"and so is Globex"`)
	p.look(o.Showing("will answer in a new message"), "has your reply", "thread")
}
