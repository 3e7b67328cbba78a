package faults

import (
	"strings"
	"sync"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// standing is a permission to mail one friend, which a run gains and loses again: a grant, or an accepted rule.
// A rule is written to the file of whichever replica gets the tap, and is revoked from a machine whose file never had it.
type standing struct {
	friend        string
	rule          bool
	revokeAfter   time.Duration
	id            string
	find, revoked sync.Once
}

// fates has a step that earns the permission, one that uses it, one that races the revoke, and one that comes after it.
func (s *standing) fates() [][]fate {
	first := granted
	if s.rule {
		first = approved
	}
	return [][]fate{{first}, {covered}, {covered, slow, covered}, {covered, covered}}
}

// before holds a step of the model back until its part can be played.
func (s *standing) before(step int, p *people) {
	revoke := func() { s.revoked.Do(func() { s.revoke(p) }) }
	switch {
	case step == 1 && s.rule:
		s.find.Do(func() { s.accept(p) })
	case step == 1:
		s.find.Do(func() { s.findGrant(p) })
	case step == 2:
		time.AfterFunc(s.revokeAfter, revoke)
	case step == 3:
		revoke()
	}
}

func (s *standing) accept(p *people) {
	card, err := p.Slack.Await(p.ctx, func(m slacksim.Message) bool { return m.Has("accept_rule") && strings.Contains(m.Shown(), s.friend) })
	if err != nil {
		return
	}
	s.id = card.Value("accept_rule")
	for card.Has("accept_rule") && p.ctx.Err() == nil {
		p.note(saidYes, s.friend)
		_ = p.Slack.As(rig.Admin).Tap(p.ctx, card, "accept_rule") // a tap that failed is tried again
		card = p.watch(card, "accept_rule")
	}
}

func (s *standing) findGrant(p *people) {
	for s.id == "" && pause(p.ctx, pollEvery) {
		grants, _ := store.Read(p.ctx, p.App.Store, func(tx *store.Tx) []view.Grant { return view.Grants(tx, orderly, 0) }) // Redis may be down
		for _, grant := range grants {
			if grant.Pinned["to"] == s.friend {
				s.id = grant.ID
			}
		}
	}
}

// revoke runs the command until it confirms. After a try that Redis cut short, it may say that there is nothing left to revoke.
func (s *standing) revoke(p *people) {
	command, kind := "grants", grantRevokes
	if s.rule {
		command, kind = "rules", ruleRevokes
	}
	for tries := 0; pause(p.ctx, pollEvery); tries++ {
		if _, errs, code := p.CLI(command, "revoke", s.id); code == 0 || tries > 0 && strings.Contains(errs, "There is no") {
			p.note(revoked, s.friend)
			p.tally.add(kind, 1)
			return
		}
	}
}
