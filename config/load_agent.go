package config

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/assent-bot/assent/config/internal/strict"
	"github.com/assent-bot/assent/internal/calendar"
)

var (
	reviews   = []Review{ReviewRequired, ReviewOptional, ReviewOff}
	reports   = []Report{ReportAlways, ReportProblems, ReportNews}
	evidences = []Evidence{EvidenceCard, EvidenceDetails, EvidenceOff}

	agentDefaults = Agent{
		Timezone:     "UTC",
		AskTimeout:   30 * time.Minute,
		GrantTTL:     24 * time.Hour,
		ProposeAfter: 3,
		Ceiling:      50,
		Review:       ReviewOptional,
		Report:       ReportAlways,
		CatchUp:      time.Hour,
		MaxSteps:     25,
		MaxTokens:    500_000,
		MaxLiveRuns:  1,
		Location:     time.UTC,
	}
)

// LoadAgent reads the agent file at path. Its error is a Faults.
func LoadAgent(path string, s *Settings) (*Agent, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	return ParseAgent(path, data, s)
}

// ParseAgent reads data as the agent file at path. Its error is a Faults.
func ParseAgent(path string, data []byte, s *Settings) (*Agent, error) {
	agent, faults := parseAgent(path, data, s)
	if len(faults) > 0 {
		return nil, faults
	}
	return agent, nil
}

// parseAgent returns as much as it could read, even with faults; nil if the file is not YAML.
func parseAgent(path string, data []byte, s *Settings) (*Agent, Faults) {
	doc, root, ok := strict.Parse(data)
	if !ok {
		return nil, faultsIn(path, doc.Problems()...)
	}
	r := agentReader{Agent: agentDefaults, settings: s, vars: expander{settings: s}}
	r.Path, r.Digest = path, digest(data)
	r.read(root.Fields())
	agent := r.Agent
	agent.Secrets, agent.warnings = r.vars.secrets(), faultsIn(path, doc.Warnings()...)
	return &agent, faultsIn(path, doc.Problems()...)
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func fileStem(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

// agentReader fills in an Agent that starts out with the defaults.
type agentReader struct {
	Agent
	settings *Settings
	vars     expander
}

func (r *agentReader) read(f *strict.Fields) {
	r.readName(f.Get("name"))
	r.Outside = f.Get("outside").Bool()
	if r.Outside {
		r.readOutside(f)
	} else {
		r.readModel(f.Need("model", "anthropic/claude-sonnet-5-5"))
		r.Prompt = filled(f.Need("prompt", "Sort my inbox."))
	}
	r.Owners = people(f.Need("owners", "[you@example.com]"), "nobody could answer this agent's asks; name at least one owner")
	r.Channel, r.ReportChannel = channel(f.Get("channel")), channel(f.Get("report_channel"))
	r.readTimes(f)
	r.readLimits(f)
	r.Review = strict.OneOf(f.Get("review"), reviews, r.Review)
	r.Report = strict.OneOf(f.Get("report"), reports, r.Report)
	r.Evidence = strict.OneOf(f.Get("evidence"), evidences, "")
	r.Memory, r.ShareAnswer = f.Get("memory").Bool(), f.Get("share_answer").Bool()
	if write := f.Get("write_rules"); write.Given() {
		r.WriteRules = new(write.Bool())
	}
	r.readBackup(f.Get("backup"))
	r.readCosts(f.Get("price"), f.Get("max_cost"))
	r.Token = r.vars.value(f.Get("token"))
	r.vars.note(r.Token)
	r.ModelOptions = modelOptions(f.Get("model_options"))
	r.readServers(spelled(f, "servers"))
	if _, taken := r.Servers["assent"]; taken && r.Memory {
		f.Accept("memory").Fault("the memo's tool is assent.remember, and a server is named assent too; rename the server")
	}
	for _, entry := range f.Get("tools").Entries() {
		r.Tools = append(r.Tools, r.toolFacts(entry))
	}
	for _, item := range f.Get("rules").Items() {
		r.Rules = append(r.Rules, readRule(item, r.checkToolPattern, r.answerers()))
	}
	f.Done()
}

// ownRunKeys mean something only where Assent runs the model.
var ownRunKeys = []string{"model", "prompt", "schedule", "model_options", "catch_up", "max_steps", "max_tokens", "memory", "price", "max_cost"}

func (r *agentReader) readOutside(f *strict.Fields) {
	// Other clients' tools have no argument for a review.
	r.MaxLiveRuns, r.Review = 100, ReviewOff
	for _, key := range ownRunKeys {
		if v := f.Accept(key); v.Given() {
			v.Fault("an outside agent runs elsewhere, and has none; remove this key, or outside")
		}
	}
	filled(f.Need("token", "${CI_TOKEN}"))
	if review := f.Accept("review"); review.Text("") == string(ReviewRequired) {
		review.Fault("an outside agent's tools have no place for a review, so every ask would be refused; remove the key")
	}
}

func (r *agentReader) readLimits(f *strict.Fields) {
	r.AskTimeout = duration(f.Get("ask_timeout"), r.AskTimeout)
	r.GrantTTL = duration(f.Get("grant_ttl"), r.GrantTTL)
	r.CatchUp = duration(f.Get("catch_up"), r.CatchUp)
	r.ProposeAfter = f.Get("propose_after").Int(0, r.ProposeAfter)
	r.Ceiling = f.Get("ceiling").Int(1, r.Ceiling)
	r.MaxSteps = f.Get("max_steps").Int(1, r.MaxSteps)
	r.MaxTokens = f.Get("max_tokens").Int(1, r.MaxTokens)
	r.MaxLiveRuns = f.Get("max_live_runs").Int(1, r.MaxLiveRuns)
	if budget := f.Get("ask_budget"); budget.Given() {
		r.AskBudget = new(budget.Int(0, 0))
	}
}

func (r *agentReader) readName(v strict.Value) {
	r.Name = v.Text(fileStem(r.Path))
	switch err := checkName(r.Name); {
	case err != nil && v.Given():
		v.Fault("%v", err)
	case err != nil:
		v.Fault("%v; rename the file, or add a name key", err)
	}
}

func (r *agentReader) readModel(v strict.Value) {
	r.Model = filled(v)
	if r.Model == "" {
		return
	}
	provider, model, _ := strings.Cut(r.Model, "/")
	if _, known := r.settings.Providers[provider]; model == "" || len(strings.Fields(r.Model)) != 1 {
		v.Fault("%.80q is not PROVIDER/MODEL; write it like anthropic/claude-sonnet-5-5", r.Model)
	} else if !known {
		v.Fault("the settings have no provider %.80q; %s", provider, strict.Suggest(provider, slices.Sorted(maps.Keys(r.settings.Providers))))
	}
}

func channel(v strict.Value) string {
	name := v.Text("")
	if name != "" && !channelID.MatchString(name) && !channelName.MatchString(name) {
		v.Fault(`%.80q is not a channel; write its id (C012AB3CD) or its name in quotes ("#approvals")`, name)
	}
	return name
}

func (r *agentReader) readTimes(f *strict.Fields) {
	zone, schedule, hours := f.Get("timezone"), f.Get("schedule"), f.Get("owner_hours")
	r.readTimezone(zone)
	r.readSchedule(schedule)
	r.readOwnerHours(hours)
	const inUTC = "these times are in UTC, whatever this machine's zone is; add timezone: UTC to keep that, or name your zone, such as Europe/Madrid"
	switch {
	case zone.Given():
	case slices.ContainsFunc(r.Schedule, func(line string) bool { return !strings.HasPrefix(line, "@every") }):
		schedule.Warn(inUTC)
	case r.OwnerHours != "":
		hours.Warn(inUTC)
	}
}

func (r *agentReader) readTimezone(v strict.Value) {
	name := v.Text(r.Timezone)
	loc, err := time.LoadLocation(name)
	// Local would let replicas disagree on when a slot is.
	if err != nil || name == "" || name == "Local" {
		v.Fault("unknown time zone %.80q; write an IANA name, such as Europe/Madrid or America/New_York", name)
		return
	}
	r.Timezone, r.Location = name, loc
}

func (r *agentReader) readSchedule(v strict.Value) {
	r.Schedule = checkedTexts(v.OneOrMore(), func(line string) error {
		_, err := calendar.ParseSchedule([]string{line}, r.Location)
		return err
	})
	for i, line := range r.Schedule {
		r.Schedule[i] = singleSpaced(line)
	}
}

func (r *agentReader) readOwnerHours(v strict.Value) {
	r.OwnerHours = singleSpaced(v.Text(""))
	if _, err := calendar.ParseHours(r.OwnerHours, r.Location); err != nil {
		v.Fault("%v", err)
	}
}

func singleSpaced(text string) string {
	return strings.Join(strings.Fields(text), " ")
}

// filled returns v's text, which may be absent but not empty.
func filled(v strict.Value) string {
	text, ok := v.Scalar()
	if ok && strings.TrimSpace(text) == "" {
		v.Fault("the value is empty; fill it in")
	}
	return text
}

// checkedTexts returns the text of each item, and notes what check, if any, finds wrong with it.
func checkedTexts(items []strict.Value, check func(string) error) []string {
	var texts []string
	for _, item := range items {
		text := filled(item)
		if text != "" && check != nil {
			if err := check(text); err != nil {
				item.Fault("%v", err)
			}
		}
		texts = append(texts, text)
	}
	return texts
}

// notEmpty returns v, and notes a key that is there with nothing under it.
func notEmpty(v strict.Value) strict.Value {
	if v.Given() && v.Empty() {
		v.Fault("the list is empty; add to it, or remove the key")
	}
	return v
}

func duration(v strict.Value, fallback time.Duration) time.Duration {
	text, ok := v.Scalar()
	if !ok {
		return fallback
	}
	d, err := calendar.ParseDuration(text)
	if err != nil {
		v.Fault("%v", err)
	}
	return d
}
