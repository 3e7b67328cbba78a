package faults

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
)

// Asks of the patient agent outlast any fault, so one that is lost holds its run up for good. Those of the hasty one expire.
const (
	patient = "patient"
	hasty   = "hasty"

	agentKeys = `max_live_runs: 1000
propose_after: 0
rules:
  - {tool: office.search, action: allow}
  - {tool: office.wait, action: allow}
  - {tool: office.crash, action: allow}
  - {tool: office.write, when: {content: forbidden}, action: block}
`
)

// fate is what a call is, and what people will do about it.
type fate int

const (
	allowed fate = iota
	slow
	crashing
	blocked
	approved
	approvedAgain // by both owners at once, each tap delivered twice
	declined
	contested // one owner approves while the other declines
	intruded  // a stranger approves, then an owner declines
	granted
	ignored
	lastMoment // approved as it expires
)

var fates = map[string][]fate{
	patient: {allowed, approved, slow, declined, granted, contested, blocked, approvedAgain, slow, granted, intruded, approved, crashing},
	hasty:   {ignored, lastMoment, allowed},
}

func (f fate) needsNoAnswer() bool { return f == allowed || f == slow || f == crashing }

// planned is one call. Its mark is in its arguments, and so on its card and in the tool's record.
type planned struct {
	modelsim.Call
	mark   string
	fate   fate
	friend string // the recipient, where a grant may cover the call
	delay  time.Duration
}

var markPattern = regexp.MustCompile(`mark\d+x\d+`)

type plannedRun struct {
	id, agent string
	farewell  string
	steps     [][]*planned
}

// plan deals the fates in turn, so that even a few runs have them all.
func plan(random *rand.Rand, count int) []*plannedRun {
	runs, dealt := make([]*plannedRun, count), map[string]int{}
	for n := range runs {
		run := &plannedRun{agent: patient, farewell: fmt.Sprintf("Run %d is over.", n), steps: make([][]*planned, 1+random.IntN(2))}
		if n%6 == 5 {
			run.agent = hasty
		}
		for step := range run.steps {
			for range 1 + random.IntN(3) {
				deck, turn := fates[run.agent], dealt[run.agent]
				dealt[run.agent]++
				friend := fmt.Sprintf("friend%d@partner.example", n/15)
				run.steps[step] = append(run.steps[step], planCall(random, fmt.Sprintf("mark%dx%d", n, turn), deck[turn%len(deck)], friend))
			}
		}
		runs[n] = run
	}
	return runs
}

func planCall(random *rand.Rand, mark string, fate fate, friend string) *planned {
	call := &planned{mark: mark, fate: fate, delay: time.Duration(random.IntN(800)) * time.Millisecond}
	switch fate {
	case allowed:
		call.Call = rig.Call("search", fmt.Sprintf(`{"query":%q}`, mark))
	case slow:
		call.Call = rig.Call("wait", fmt.Sprintf(`{"name":%q}`, mark))
	case crashing:
		call.Call = rig.Call("crash", fmt.Sprintf(`{"id":%q}`, mark))
	case blocked:
		call.Call = rig.Call("write", fmt.Sprintf(`{"path":%q,"content":"forbidden"}`, mark))
	case granted:
		call.Call, call.friend = rig.Mail(friend, mark), friend
	default:
		call.Call = rig.Call("write", fmt.Sprintf(`{"path":%q,"content":"text"}`, mark))
	}
	return call
}

func (run *plannedRun) script(r *rig.Rig) modelsim.Script {
	return func(conversation modelsim.Conversation) (reply modelsim.Reply) {
		if conversation.Step >= len(run.steps) {
			return modelsim.Reply{Text: run.farewell}
		}
		for _, call := range run.steps[conversation.Step] {
			reply.Calls = append(reply.Calls, call.Call)
			if call.fate == slow {
				time.AfterFunc(2*call.delay, func() { _ = touch(r, call.mark) }) // without it the call only times out
			}
		}
		return reply
	}
}

func (c *planned) reason() string { return "Not " + c.mark + ", please." }
