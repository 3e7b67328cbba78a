package record

import (
	"strings"
	"time"
)

// Job is work that any replica may take, and that may arrive twice.
type Job struct {
	Kind JobKind `json:"kind"`
	ID   string  `json:"id"`
	// Agent is whose share of a worker the job counts against. Jobs without one have a share together.
	Agent string `json:"agent,omitempty"`
	// OrderKey keeps order within a replica: jobs with the same key run one after another.
	OrderKey string `json:"line,omitempty"`
	Arg      string `json:"arg,omitempty"`
	Failures int    `json:"failures,omitempty"`
}

// JobKind says what a Job does with its ID.
type JobKind string

// The kinds of job.
const (
	StepJob     JobKind = "step"     // take a run's next step
	CallJob     JobKind = "call"     // run a ready call
	ExpireJob   JobKind = "expire"   // close a card at its deadline
	RemindJob   JobKind = "remind"   // a step's asks are at half time
	AnnounceJob JobKind = "announce" // a step's owners are back at work
	BackupJob   JobKind = "backup"   // a card has waited long enough to go to the backups
	ShowJob     JobKind = "show"     // a step's previews are in, or out of time
	TouchJob    JobKind = "touch"    // mark a message out of date
	ProposeJob  JobKind = "propose"  // reconsider a topic
	PostJob     JobKind = "post"     // draw a new message
	RedrawJob   JobKind = "redraw"   // draw a message again
	ReleaseJob  JobKind = "release"  // a hold has run out
	SessionJob  JobKind = "session"  // an outside run may be over, or the permission of one of its calls
)

// Queue is a stream of jobs with workers of its own, so that slow work holds up no other kind.
type Queue string

// The queues.
const (
	Steps   Queue = "steps"
	Calls   Queue = "calls"
	Chores  Queue = "chores"
	Posts   Queue = "posts"
	Redraws Queue = "redraws"
)

// Queues lists every queue.
var Queues = []Queue{Steps, Calls, Chores, Posts, Redraws}

// Queue is where jobs of this kind wait.
func (k JobKind) Queue() Queue {
	switch k {
	case StepJob, SessionJob:
		return Steps
	case CallJob:
		return Calls
	case PostJob, ReleaseJob:
		return Posts
	case RedrawJob:
		return Redraws
	default:
		return Chores
	}
}

// Coalesces reports whether at most one job of this kind exists for an ID at a time.
func (k JobKind) Coalesces() bool { return k == PostJob || k == RedrawJob || k == ProposeJob }

// SetAside is a job that kept failing.
type SetAside struct {
	Job Job       `json:"job"`
	At  time.Time `json:"at"`
	Why string    `json:"why"`
}

// Subject is the kind of thing that a message shows.
type Subject string

// The subjects.
const (
	CardSubject     Subject = "card"
	ClosingSubject  Subject = "closing"
	ReportSubject   Subject = "report"
	NoticeSubject   Subject = "notice"
	ProposalSubject Subject = "proposal"
	ReminderSubject Subject = "reminder"
	OpeningSubject  Subject = "opening"
	AlertSubject    Subject = "alert"
)

// Message names the message that shows the subject with this id.
func (s Subject) Message(id string) string { return string(s) + "/" + id }

// SplitMessage is the inverse of Subject.Message.
func SplitMessage(message string) (Subject, string) {
	subject, id, _ := strings.Cut(message, "/")
	return Subject(subject), id
}
