package cards

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// Desk is what one person owns and administers.
type Desk struct {
	Banner     *Message
	Incomplete bool // something could not be read, as the banner says
	Asks       []view.Card
	Agents     []view.Agent
	Grants     []view.Grant
	Notes      []view.Note
	Admin      bool
	Proposals  []view.Proposal
	Rules      []view.Rule
	Week       []view.Figures
	// Owned is how many agents the person owns, which may be more than are listed.
	Owned int
}

// MostOnHome is the most entries of one kind that Home shows. Given more, it says that there are.
const MostOnHome = 12

const (
	homeBlocks = 100
	homeBytes  = 240_000
)

// part is a titled list on the Home tab.
type part struct {
	title, empty, rest string
	total              int
	entries            [][]slack.Block
}

func partOf[T any](title, empty, rest string, items []T, draw func(T) []slack.Block) *part {
	p := &part{title: title, empty: empty, rest: rest, total: len(items)}
	for _, item := range items[:min(len(items), MostOnHome)] {
		p.entries = append(p.entries, draw(item))
	}
	return p
}

func (p *part) blocks() []slack.Block {
	blocks := append([]slack.Block{slack.NewHeaderBlock(plain(p.title))}, slices.Concat(p.entries...)...)
	switch {
	case p.total == 0:
		return append(blocks, smallPrint(p.empty))
	case p.total > len(p.entries):
		return append(blocks, smallPrint("There are more. "+p.rest))
	}
	return blocks
}

// Home draws a person's Home tab. Where it would not fit, the longest list gives way, and says so.
func Home(desk Desk) slack.HomeTabViewRequest {
	parts := desk.parts()
	for {
		var blocks []slack.Block
		if desk.Banner != nil {
			blocks = slices.Clone(desk.Banner.Blocks)
		}
		if len(parts) == 0 && !desk.Incomplete {
			blocks = append(blocks, paragraph(words("You own no agent and are not an admin, so there is nothing here. An agent's owners are listed in its file.")))
		}
		longest, most := &part{}, 0
		for _, p := range parts {
			drawn := p.blocks()
			blocks = append(blocks, drawn...)
			if len(p.entries) > 0 && len(drawn) > most {
				longest, most = p, len(drawn)
			}
		}
		if encoded, _ := json.Marshal(blocks); len(blocks) <= homeBlocks && len(encoded) <= homeBytes || most == 0 {
			return slack.HomeTabViewRequest{Type: slack.VTHomeTab, Blocks: slack.Blocks{BlockSet: blocks}}
		}
		longest.entries = longest.entries[:len(longest.entries)-1]
	}
}

func (d Desk) parts() []*part {
	var parts []*part
	if d.Owned > 0 || len(d.Asks) > 0 { // an ask outlives its agent's file
		parts = append(parts, partOf("Waiting for you", "Nothing is waiting.", "They appear here as you answer these.", d.Asks, homeAsk))
	}
	if d.Owned > 0 {
		agents := partOf("Your agents", "", "/assent run NAME reaches any of them.", d.Agents, homeAgent)
		agents.total = d.Owned
		parts = append(parts,
			agents,
			partOf("Live grants", "None. Approving for 24h makes one.", "`assent grants` lists them all.", d.Grants, homeGrant),
			partOf("Notes", "None. Ticking \"Remember this\" on a decline makes one.", "`assent notes` lists them all.", d.Notes, homeNote))
	}
	if d.Admin {
		parts = append(parts,
			partOf("Proposed rules", "None is open.", "They appear here as you answer these.", d.Proposals, func(p view.Proposal) []slack.Block { return Proposal(p).Blocks }),
			partOf("Learned rules", "None yet. Repeated approvals become proposals.", "`assent rules` lists them all.", d.Rules, homeRule))
	}
	if d.Owned > 0 || d.Admin {
		parts = append(parts, partOf("This week", "No runs yet.", "`assent stats` has them all.", d.Week, func(f view.Figures) []slack.Block {
			return []slack.Block{figures(f)}
		}))
	}
	return parts
}

func homeAsk(card view.Card) []slack.Block {
	return append(askBlocks(&card), footnote(deadline(&card)), slack.NewDividerBlock())
}

func homeAgent(agent view.Agent) []slack.Block {
	elements := []slack.BlockElement{button(RunNow, "Run now", agent.Name), button(Pause, "Pause", agent.Name)}
	if agent.PausedBy != "" {
		elements = []slack.BlockElement{button(Resume, "Resume", agent.Name)}
	}
	return []slack.Block{paragraph(agentLines(agent)...), actions("agent:"+agent.Name, elements...)}
}

func agentLines(agent view.Agent) []inline {
	parts := []inline{bold(shortLine(agent.Name))}
	switch {
	case agent.Broken != "":
		parts = append(parts, words("\nITS FILE IS BROKEN, so it starts nothing: "+shortLine(agent.Broken)))
	case agent.PausedBy != "":
		parts = append(parts, words("\nPaused by "), person(agent.PausedBy))
	case agent.NextRun.IsZero():
		parts = append(parts, words("\nRuns on demand"))
	default:
		parts = append(parts, words("\nNext run: "), date(agent.NextRun))
	}
	if last := agent.LastRun; last != nil {
		parts = append(parts, words("\nLast run: "), date(last.Began), words(fmt.Sprintf(", %s (%s)", runStates[last.State], last.ID)))
	}
	return parts
}

var runStates = map[record.RunState]string{
	record.RunLive: "still going", record.RunDone: "finished", record.RunFailed: "FAILED", record.RunStopped: "stopped",
}

func homeGrant(grant view.Grant) []slack.Block {
	heading, label, end := grant.Agent+" may use "+grant.Tool, "Revoke", []inline{words(", until "), date(grant.Until)}
	if grant.Ended != "" {
		heading, label, end = grant.Agent+"'s grant for "+grant.Tool+" has ended", "Remove", []inline{words(", ended because " + shortLine(grant.Ended))}
	}
	parts := append([]inline{bold(shortLine(heading)), words("\n" + shortLine(grant.Words) + "\nGranted by "), person(grant.By)}, end...)
	return []slack.Block{paragraph(parts...), actions("grant:"+grant.ID, button(RevokeGrant, label, grant.ID))}
}

func homeNote(note view.Note) []slack.Block {
	return []slack.Block{
		paragraph(bold(shortLine(note.Agent)), words(` remembers "`+shortLine(note.Text)+"\"\nFrom "), person(note.By), words(", "), date(note.At)),
		actions("note:"+note.ID, button(RemoveNote, "Remove", note.Agent+" "+note.ID)),
	}
}

func homeRule(rule view.Rule) []slack.Block {
	title, what := bold(shortLine(rule.Agent)), "\n"+text.Cut(ruleWords(rule.Words), 2*longestLine)
	if rule.Revoked {
		blocks := []slack.Block{paragraph(title, words(what+"\nRevoked by "), person(rule.By), words(", but still "+rule.Where()+". Delete the line there."))}
		if len(rule.FileLines) > 0 {
			blocks = append(blocks, actions("rule:"+rule.ID, button(RevokeRule, "Remove from file", rule.ID)))
		}
		return blocks
	}
	revoke := button(RevokeRule, "Revoke", rule.ID).WithConfirm(confirm("Revoke this rule?", "It stops applying on every replica, and its lines leave the agent's file.", "Revoke"))
	return []slack.Block{
		paragraph(title, words(what+"\nAccepted by "), person(rule.By), words(fmt.Sprintf(", used %s, kept %s.", text.Count(rule.Uses, "time"), rule.Where()))),
		actions("rule:"+rule.ID, revoke),
	}
}

func figures(f view.Figures) slack.Block {
	text := "\n" + f.Summary()
	if len(f.Warnings) > 0 {
		text += "\nWARNING: " + strings.Join(f.Warnings, "\nWARNING: ")
	}
	return paragraph(bold(shortLine(f.Name)), words(text))
}
