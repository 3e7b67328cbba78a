package record

import (
	"cmp"
	"time"
)

// Call is one use of a tool, from the model's request to its outcome.
type Call struct {
	ID    string    `json:"id"`
	Agent string    `json:"agent"`
	Tool  string    `json:"tool"`
	Kind  CallKind  `json:"kind,omitempty"`
	Of    string    `json:"of,omitempty"` // the call that this one previews, undoes or replaces
	At    time.Time `json:"at"`
	State State     `json:"state"`
	Caller

	Args        string `json:"args"`             // the exact bytes that the tool receives
	Masked      string `json:"masked,omitempty"` // Args without its secrets, where it has any
	Digest      string `json:"digest,omitempty"` // equal for equal calls, however they are spelled
	Twin        string `json:"twin,omitempty"`   // the earliest equal call that was open when it was judged
	Brief       string `json:"brief"`
	Fingerprint string `json:"fingerprint,omitempty"`

	Verdict Verdict `json:"verdict,omitzero"`
	Effect  Effect  `json:"effect,omitzero"`
	Review  *Review `json:"review,omitempty"`

	Card      string   `json:"card,omitempty"`
	Asked     int      `json:"asked,omitempty"`
	Scope     *Scope   `json:"scope,omitempty"`
	Grantable bool     `json:"grantable,omitempty"`
	Escalated string   `json:"escalated,omitempty"` // why it asks although something would let it through
	PastStop  bool     `json:"past_stop,omitempty"` // its card said that the stop condition on errors had tripped
	Remarks   []string `json:"remarks,omitempty"`   // a near miss, an earlier decline
	Preview   *Preview `json:"preview,omitempty"`

	Evidence *Evidence   `json:"evidence,omitempty"`
	Shares   []Share     `json:"shares,omitempty"` // reserved against limits, until it is final
	Limits   string      `json:"limits,omitempty"` // a hash of the limits that it was found to be within
	Agreed   []Agreement `json:"agreed,omitempty"` // every yes so far, if its verdict is Joint; the last is also its Decision

	Decision *Decision `json:"decision,omitempty"`
	EditedBy *Decision `json:"edited_by,omitempty"` // who replaced it with an edit; it has no Choice
	Permit   *Permit   `json:"permit,omitempty"`
	Sequence string    `json:"sequence,omitempty"` // while ready or started: the calls that take turns with it
	Handout  string    `json:"handout,omitempty"`  // names its latest start, if its caller runs it
	Cause    Cause     `json:"cause,omitempty"`
	Why      string    `json:"why,omitempty"` // why it was refused or cancelled, or has an unknown outcome

	Result  string   `json:"result,omitempty"`  // only in format 1; see Output
	Excerpt string   `json:"excerpt,omitempty"` // for people: short and masked
	Undo    *Inverse `json:"undo,omitempty"`
}

// Run is the id of the run that the call belongs to.
func (c *Call) Run() string { return RunOf(c.ID) }

// Shown returns the arguments as people may see them.
func (c *Call) Shown() string { return cmp.Or(c.Masked, c.Args) }

// CallKind tells the host's own calls from the model's, whose kind is empty.
type CallKind string

// The calls that the host makes.
const (
	PreviewCall CallKind = "preview"
	UndoCall    CallKind = "undo"
	EditedCall  CallKind = "edit"
)

// State is where a call stands.
type State string

// The states of a call. Only Waiting, Ready and Started ever change.
const (
	Refused   State = "refused"
	Waiting   State = "waiting"
	Declined  State = "declined"
	Expired   State = "expired"
	Cancelled State = "cancelled"
	Ready     State = "ready"
	Started   State = "started"
	Done      State = "done"
	Failed    State = "failed"
	Unknown   State = "unknown"
	// Unreported is a call that its caller was allowed to run, and whose run ended without word of the outcome.
	Unreported State = "unreported"
)

// Final reports whether nothing more will happen to a call in this state.
func (s State) Final() bool { return s != Waiting && s != Ready && s != Started }

// Sent reports whether the tool may have received a call in this state.
func (s State) Sent() bool {
	return s == Started || s == Done || s == Failed || s == Unknown || s == Unreported
}

// Cause says what refused or cancelled a call.
type Cause string

// The causes.
const (
	Invalid        Cause = "invalid"
	Blocked        Cause = "blocked"
	DeclinedBefore Cause = "declined_before"
	OverBudget     Cause = "over_budget"
	ByPerson       Cause = "person"
	Edited         Cause = "edited"
	ByHost         Cause = "host"
	ByCaller       Cause = "caller" // an outside caller withdrew it, or left
)

// Verdict is what the rules said of a call.
type Verdict struct {
	Action string `json:"action"`
	Rule   string `json:"rule,omitempty"` // the deciding rule's id; empty when the lane decided
	Own    string `json:"own,omitempty"`  // the id of the agent's own rule, where one of the settings outranked it
	Line   int    `json:"line,omitempty"`
	File   string `json:"file,omitempty"` // of the settings, if the line is theirs
	Why    string `json:"why,omitempty"`

	Approvals int      `json:"approvals,omitempty"` // how many different people must agree, if more than one
	Approvers []string `json:"approvers,omitempty"` // who they must be among, if not the owners
}

// Asker names what a grant answers. A rule of the settings does not merge what the agent's own rules keep apart.
func (v Verdict) Asker() string { return v.Rule + v.Own }

// Joint reports whether one owner's yes is not enough.
func (v Verdict) Joint() bool { return v.Approvals > 1 || len(v.Approvers) > 0 }

// Decision is a person's answer.
type Decision struct {
	By     string        `json:"by"`
	Name   string        `json:"name,omitempty"`
	At     time.Time     `json:"at"`
	Choice Choice        `json:"choice"`
	Reason string        `json:"reason,omitempty"`
	Took   time.Duration `json:"took,omitempty"` // zero for the other calls of one tap
}

// Permit is what let a call through.
type Permit struct {
	Kind    PermitKind `json:"kind"`
	Ref     string     `json:"ref,omitempty"` // the grant or accepted rule
	StartBy time.Time  `json:"start_by"`
}

// PermitKind names a source of permission.
type PermitKind string

// The sources of permission.
const (
	ByRule    PermitKind = "rule"
	ByLane    PermitKind = "lane"
	ByGrant   PermitKind = "grant"
	ByLearned PermitKind = "accepted_rule"
	ByOwner   PermitKind = "owner"
	ByHold    PermitKind = "hold"
	ByPreview PermitKind = "preview"
	ByRevert  PermitKind = "revert"
)

// Preview is what a card shows of a call's preview.
type Preview struct {
	State State  `json:"state"` // Ready until it is Done or Failed
	Text  string `json:"text,omitempty"`
}

// Inverse is the call that would undo one that has run, or why there is none.
type Inverse struct {
	Tool    string    `json:"tool,omitempty"`
	Args    string    `json:"args,omitempty"`
	Problem string    `json:"problem,omitempty"`
	Until   time.Time `json:"until"`
	Call    string    `json:"call,omitempty"` // its latest try
}
