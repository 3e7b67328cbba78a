package faults

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
)

// The agents.
const (
	patient = "patient" // its asks outlast any fault, so one that is lost holds its run up for good
	hasty   = "hasty"   // its asks expire
	orderly = "orderly" // its server takes one call at a time, and one approval makes a proposal
)

const (
	hastyTimeout = 3 * time.Second
	holdFor      = 5 * time.Second // longer than Slack waits for a tap to be acknowledged

	agentKeys = `max_live_runs: 1000
tools:
  office.move:
    title: move {args.source}
    reversibility: free
    reach: team
    undo: {tool: office.move, args: {source: "{args.destination}", destination: "{args.source}"}}
rules:
  - {tool: office.search, action: allow}
  - {tool: office.wait, action: allow}
  - {tool: office.crash, action: allow}
  - {tool: office.write, when: {content: forbidden}, action: block}
  - {tool: office.write, when: {content: held}, other_args: allow, action: notify, hold: 5s}
`
)

func (h *harness) writeAgents() {
	keys := func(concurrency int) string {
		return fmt.Sprintf("servers: {office: {concurrency: %d, %s}\n%s", concurrency, strings.TrimPrefix(h.Office(), "{"), agentKeys)
	}
	var askers strings.Builder // one for each friend, so that a decline in one run withdraws no other's proposal
	for _, run := range h.runs {
		if run.standing != nil {
			fmt.Fprintf(&askers, "  - {tool: office.send, when: {to: %s}, action: ask}\n", run.standing.friend)
		}
	}
	h.Named(patient, keys(4)+h.teamRules()+"propose_after: 0")
	h.Named(hasty, keys(4)+"propose_after: 0\nask_timeout: "+hastyTimeout.String())
	h.Named(orderly, keys(1)+askers.String()+"propose_after: 1")
}

// fate is what a call is, and what people will do about it.
type fate string

const (
	allowed       fate = "allowed"
	slow          fate = "slow"
	crashing      fate = "crashing"
	blocked       fate = "blocked"
	approved      fate = "approved"
	approvedAgain fate = "approved by both owners at once, each tap delivered twice"
	declined      fate = "declined"
	contested     fate = "approved by one owner while the other declines"
	intruded      fate = "approved by a stranger, and then declined"
	edited        fate = "edited"
	ignored       fate = "ignored"
	lastMoment    fate = "approved as it expires"
	held          fate = "held and left to run"
	cancelled     fate = "held and cancelled"
	cancelledLate fate = "cancelled as its hold ends"
	reverted      fate = "reverted by both owners at once"
	obstructed    fate = "reverted with a file in the way, and again without"
	granted       fate = "approved for a day"
	covered       fate = "covered until a revoke, and declined if it asks"
)

// A run has up to six calls. The two moves are further apart than that, so each has a notice of its own.
var fates = map[string][]fate{
	patient: {allowed, approved, slow, reverted, limited, declined, cancelled, joint, contested, blocked, edited, held,
		approvedAgain, slow, obstructed, limited, intruded, cancelledLate, halfAgreed, approved, cancelled, crashing},
	hasty:   {ignored, lastMoment, allowed},
	orderly: {slow, allowed, allowed, approved, crashing, allowed, allowed},
}

func (f fate) moves() bool { return f == reverted || f == obstructed }

func (f fate) holds() bool { return f == held || f == cancelled || f == cancelledLate }

func (f fate) needsNoAnswer() bool {
	return f == allowed || f == limited || f == slow || f == crashing || f.moves()
}

// planned is one call. Its mark is in its arguments, and so on its card and in the tool's record.
type planned struct {
	modelsim.Call
	mark  string
	fate  fate
	delay time.Duration
	made  atomic.Pointer[time.Time] // when the model first asked for it
}

var markPattern = regexp.MustCompile(`mark\d+x\d+`)

const (
	retyped = "retyped" // the content of an edited call
	moved   = ".moved"  // ends the name that a file is moved to
)

func (c *planned) reason() string { return "Not " + c.mark + ", please." }

type plannedRun struct {
	id, agent string
	farewell  string
	steps     [][]*planned
	standing  *standing
}

// plan deals the fates in turn, so that even a few runs have them all.
func plan(random *rand.Rand, count int) []*plannedRun {
	runs, dealt := make([]*plannedRun, count), map[string]int{}
	deal := func(agent string) [][]fate {
		steps := make([][]fate, 1+random.IntN(2))
		for step := range steps {
			for range 1 + random.IntN(3) {
				steps[step] = append(steps[step], fates[agent][dealt[agent]%len(fates[agent])])
				dealt[agent]++
			}
		}
		return steps
	}
	for n := range runs {
		run := &plannedRun{agent: patient, farewell: fmt.Sprintf("Run %d is over.", n)}
		friend := fmt.Sprintf("friend%d@partner.example", n)
		var steps [][]fate
		switch n % 12 { // half of the runs are the patient agent's
		case 0, 6:
			run.agent, run.standing = orderly, &standing{friend: friend, rule: n%12 == 6, revokeAfter: moment(random)}
			steps = run.standing.fates()
		case 2, 8:
			run.agent = orderly
		case 5, 11:
			run.agent = hasty
		}
		if steps == nil {
			steps = deal(run.agent)
		}
		for step, fates := range steps {
			run.steps = append(run.steps, nil)
			for i, fate := range fates {
				call := &planned{mark: fmt.Sprintf("mark%dx%d%d", n, step, i), fate: fate, delay: moment(random)}
				if call.Call = callFor(fate, call.mark); run.standing != nil && fate != slow {
					call.Call = rig.Mail(friend, call.mark)
				}
				run.steps[step] = append(run.steps[step], call)
			}
		}
		runs[n] = run
	}
	return runs
}

func moment(random *rand.Rand) time.Duration {
	return time.Duration(random.IntN(800)) * time.Millisecond
}

func callFor(fate fate, mark string) modelsim.Call {
	switch {
	case fate == allowed:
		return rig.Call("search", fmt.Sprintf(`{"query":%q}`, mark))
	case fate == slow:
		return rig.Call("wait", fmt.Sprintf(`{"name":%q}`, mark))
	case fate == crashing:
		return rig.Call("crash", fmt.Sprintf(`{"id":%q}`, mark))
	case fate == limited || fate == joint || fate == halfAgreed:
		return teamCall(fate, mark)
	case fate == blocked:
		return write(mark, "forbidden")
	case fate.holds():
		return write(mark, "held")
	case fate.moves():
		return move(mark, mark+moved)
	}
	return write(mark, "text")
}

func write(path, content string) modelsim.Call {
	return rig.Call("write", fmt.Sprintf(`{"path":%q,"content":%q}`, path, content))
}

func move(source, destination string) modelsim.Call {
	return rig.Call("move", fmt.Sprintf(`{"source":%q,"destination":%q}`, source, destination))
}

// script plays a run's model. It may be asked for a step more than once, and by two replicas at a time.
func (h *harness) script(run *plannedRun) modelsim.Script {
	return func(conversation modelsim.Conversation) (reply modelsim.Reply) {
		if h.hangs.Add(-1) >= 0 {
			h.tally.add(modelHangs, 1)
			pause(h.Ctx, pastTheLease)
		}
		if run.standing != nil {
			run.standing.before(conversation.Step, h.people)
		}
		if conversation.Step >= len(run.steps) {
			return modelsim.Reply{Text: run.farewell}
		}
		for _, call := range run.steps[conversation.Step] {
			reply.Calls = append(reply.Calls, call.Call)
			switch first := call.made.CompareAndSwap(nil, new(time.Now())); {
			case first && call.fate == slow:
				time.AfterFunc(2*call.delay, func() { _ = touch(h.Rig, call.mark) }) // without it the call only times out
			case first && call.fate.moves():
				_ = touch(h.Rig, call.mark) // without it the call fails, which the judge reports
			}
		}
		return reply
	}
}
