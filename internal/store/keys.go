package store

import (
	"time"

	"github.com/assent-bot/assent/internal/record"
)

// Every key of a namespace, without its prefix. The names are a stored format.

// Run is a run's own record.
func Run(id string) Key[record.Run] { return Key[record.Run]("run:" + id) }

// Memory is the gate's record of a run.
func Memory(run string) Key[record.Memory] { return Key[record.Memory]("memory:" + run) }

// Turns is a run's conversation.
func Turns(run string) List[record.Turn] { return List[record.Turn]("turns:" + run) }

// Outputs holds what a run's calls returned, by call.
func Outputs(run string) Table[record.Output] { return Table[record.Output]("outputs:" + run) }

// OpenCalls holds the calls that a run's next step waits for.
func OpenCalls(run string) Set { return Set("open:" + run) }

// OpenPreviews holds the previews that a step's cards wait for. Format 1 kept them by run.
func OpenPreviews(step string) Set { return Set("previews:" + step) }

// Errors counts a run's failed calls by tool.
func Errors(run string) Counters { return Counters("errors:" + run) }

// Call is a call's record.
func Call(id string) Key[record.Call] { return Key[record.Call]("call:" + id) }

// Card is a card's record.
func Card(id string) Key[record.Card] { return Key[record.Card]("card:" + id) }

// Notice is a notice's record.
func Notice(id string) Key[record.Notice] { return Key[record.Notice]("notice:" + id) }

// Noticed lists a notice's calls in the order in which they finished.
func Noticed(notice string) List[string] { return List[string]("noticed:" + notice) }

// Message says where a message was posted.
func Message(id string) Key[record.Message] { return Key[record.Message]("message:" + id) }

// Alert is an alert's record.
func Alert(id string) Key[record.Alert] { return Key[record.Alert]("alert:" + id) }

// Brief is a prompt and tool list, under the hash of its content.
func Brief(id string) Key[record.Brief] { return Key[record.Brief]("brief:" + id) }

// BriefUsers holds the runs that use a brief, which goes with the last of them.
func BriefUsers(brief string) Set { return Set("brief-users:" + brief) }

// Stats holds the rows that an agent's figures are counted from.
func Stats(agent string) Series[record.Row] { return Series[record.Row]("stats:" + agent) }

// Agent holds an agent's notes, news and pause.
func Agent(name string) Key[record.Agent] { return Key[record.Agent]("agent:" + name) }

// Cursor is an agent's place in its schedule.
func Cursor(agent string) Key[record.Cursor] { return Key[record.Cursor]("cursor:" + agent) }

// Skips lists an agent's latest slots that began no run.
func Skips(agent string) List[record.Skip] { return List[record.Skip]("skips:" + agent) }

// LiveRuns holds an agent's runs that have not ended.
func LiveRuns(agent string) Set { return Set("live:" + agent) }

// Runs orders an agent's runs, or everyone's when agent is empty, by when they began.
func Runs(agent string) Index { return Index("runs:" + agent) }

// Asks orders an agent's open cards, or everyone's when agent is empty, by when they were raised.
func Asks(agent string) Index { return Index("asks:" + agent) }

// Grant is a grant, under the hash of what it covers.
func Grant(id string) Key[record.Grant] { return Key[record.Grant]("grant:" + id) }

// Grants orders an agent's grants, or everyone's when agent is empty, by when they end.
func Grants(agent string) Index { return Index("grants:" + agent) }

// Topic is a topic's record.
func Topic(id string) Key[record.Topic] { return Key[record.Topic]("topic:" + id) }

// Approvals lists a topic's approvals since its last decline.
func Approvals(topic string) List[record.Approval] {
	return List[record.Approval]("approvals:" + topic)
}

// Asked orders the calls of a tool that asked, by when.
func Asked(agent, tool string) Index { return Index("asked:" + agent + ":" + tool) }

// Declined orders the arguments of a tool's declined calls, by when. It outlives their runs.
func Declined(agent, tool string) Index { return Index("declined:" + agent + ":" + tool) }

// Proposal is a proposal's record.
func Proposal(id string) Key[record.Proposal] { return Key[record.Proposal]("proposal:" + id) }

// Learning holds an agent's accepted rules.
func Learning(agent string) Key[record.Learning] { return Key[record.Learning]("learning:" + agent) }

// Uses counts the calls that each of an agent's accepted rules let through.
func Uses(agent string) Counters { return Counters("uses:" + agent) }

// Replica is what a daemon says of itself.
func Replica(id string) Key[record.Replica] { return Key[record.Replica]("replica:" + id) }

// Listener is a replica's report on the taps that it has heard. Redis drops it unless it is renewed.
func Listener(id string) Key[record.Listener] { return Key[record.Listener]("listener:" + id) }

// Login holds an agent's OAuth tokens for one of its servers.
func Login(agent, server string) Key[record.Login] {
	return Key[record.Login]("login:" + agent + ":" + server)
}

// CounterRecord is a counter's record.
func CounterRecord(name string) Key[record.Counter] { return Key[record.Counter]("counter:" + name) }

func counterLog(name string) Index { return Index("counter-log:" + name) }

func settlements(name string) List[record.Settlement] {
	return List[record.Settlement]("counter-settled:" + name)
}

// Memo holds an agent's memo. Like its notes, it stays until it is replaced or cleared.
func Memo(agent string) Key[record.Memo] { return Key[record.Memo]("memo:" + agent) }

// Handovers holds what an agent's ended runs have left for later ones. Undone calls are under their run's id.
// Each entry goes with its run at the latest.
func Handovers(agent string) Table[record.Handover] {
	return Table[record.Handover]("handovers:" + agent)
}

// Thread names the message that is posted at a place in Slack, since a reply in its thread says only where it is.
func Thread(place record.Place) Key[string] {
	return Key[string]("thread:" + place.Channel + ":" + place.TS)
}

// Spent is an agent's Tab for the day that a time falls on, in that time's zone. Redis drops it after the day.
func Spent(agent string, day time.Time) Tab {
	return Tab("spent:" + agent + ":" + day.Format(time.DateOnly))
}

// SessionRef leads from an outside caller's session to its run. Redis drops it some time after the session's last ask.
// A caller's names are a stranger's text, so only their hashes are in keys.
func SessionRef(agent, session string) Key[record.SessionRef] {
	return Key[record.SessionRef]("session:" + record.Hash(agent, session))
}

// AskRef leads from an outside caller's id to its call. Redis drops it after a time.
func AskRef(agent, session, id string) Key[record.AskRef] {
	return Key[record.AskRef]("ask:" + record.Hash(agent, session, id))
}

// Tied holds the open calls whose callers can only be answered by one replica.
func Tied(replica string) Set { return Set("tied:" + replica) }

// Relay is a call's relay between two replicas, on the MCP route. Redis drops it within minutes, as it does GivenUp.
func Relay(call string) Key[record.Relay] { return Key[record.Relay]("relay:" + call) }

// GivenUp says when an MCP client cancelled a request or ended a session, under a hash of its name.
func GivenUp(hash string) Key[time.Time] { return Key[time.Time]("given-up:" + hash) }

// Keys that a namespace has once.
const (
	Secret        Key[record.Secret]    = "secret"
	SetAside      List[record.SetAside] = "set-aside"
	Listeners     Key[record.Listeners] = "listeners" // the replicas that take taps
	EndedRuns     Index                 = "ended"
	OpenProposals Index                 = "proposals"
	Unsettled     Index                 = "unsettled" // agents with accepted rules that are not yet in every file
	LastSuccess   Counters              = "last-success"
	LastAnswer    Counters              = "last-answer"
	RetryAfter    Counters              = "retry-after"   // until when each Slack method is closed
	Upkeep        Counters              = "upkeep"        // how far housekeeping has come, under the names in upkeep.go
	TiedReplicas  Index                 = "tied-replicas" // the replicas that may have tied calls, by when each last got one

	heartbeats Index = "replicas"
)

// Keys that only this package reads.
const (
	timers     = "timers"
	marks      = "marks"
	signalsKey = "signals"
)

func seen(request string) Key[time.Time] { return Key[time.Time]("seen:" + request) }

func ledgerKey(run string) string              { return "ledger:" + run }
func ledgerCountKey(run string) string         { return "ledger-count:" + run }
func queueKey(queue record.Queue) string       { return "jobs:" + string(queue) }
func takenKey(queue record.Queue) string       { return "taken:" + string(queue) } // head starts
func formerQueueKey(queue record.Queue) string { return "queue:" + string(queue) }
func sequenceKey(name string) string           { return "sequence:" + name }
func senderKey(name string) string             { return "commit:" + name }
func paceKey(name string) string               { return "pace:" + name }
func paceWaitingKey(name string) string        { return "pace-waiting:" + name }
func paceLastKey(name string) string           { return "pace-last:" + name }
