package cards

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// Desk is what one person owns and administers. Each list holds its entries from where its page starts.
// Given more than a page can show, it offers the next.
type Desk struct {
	From       Offsets
	Banner     *Message
	Tapped     Spot // where the banner goes
	Incomplete bool // something could not be read, as the banner says

	Owned     int // how many agents the person owns, which may be more than are listed
	Admin     bool
	Asks      []view.Card
	Agents    []view.Agent
	Limits    []view.Limit
	Grants    []view.Grant
	Notes     []view.Note
	Proposals []view.Proposal
	Rules     []view.Rule
	Week      []view.Figures
}

// MostOnHome is the most entries of one list that Home shows at a time.
const MostOnHome = 12

const (
	homeBlocks = 100
	homeBytes  = 240_000
)

// Home draws a person's Home tab. Where it would not fit, the longest list gets a shorter page.
func Home(desk Desk) slack.HomeTabViewRequest {
	pages := desk.pages()
	for {
		var blocks []slack.Block
		if desk.Banner != nil && !slices.ContainsFunc(pages, func(p *page) bool { return p.list == desk.Tapped.List }) {
			blocks = slices.Clone(desk.Banner.Blocks)
		}
		if len(pages) == 0 && !desk.Incomplete {
			blocks = append(blocks, paragraph(words("You own no agent and are not an admin, so there is nothing here. An agent's owners are listed in its file.")))
		}
		longest, most := &page{}, 0
		for _, p := range pages {
			drawn := append([]slack.Block{slack.NewHeaderBlock(plain(p.title))}, p.blocks(desk)...)
			blocks = append(blocks, drawn...)
			if len(p.entries) > 1 && len(drawn) > most {
				longest, most = p, len(drawn)
			}
		}
		if encoded, _ := json.Marshal(blocks); len(blocks) <= homeBlocks && len(encoded) <= homeBytes || most == 0 {
			return slack.HomeTabViewRequest{Type: slack.VTHomeTab, Blocks: slack.Blocks{BlockSet: blocks}, PrivateMetadata: desk.From.String()}
		}
		longest.entries, longest.more = longest.entries[:len(longest.entries)-1], true
	}
}

func (d Desk) pages() []*page {
	var pages []*page
	add := func(shown bool, p *page) {
		if shown {
			p.from = d.From[p.list]
			p.markEntries()
			pages = append(pages, p)
		}
	}
	owner := d.Owned > 0
	// An ask outlives its agent's file, and may be for someone who owns nothing.
	add(owner || len(d.Asks) > 0, pageOf(Asks, MostOnHome, "Waiting for you", "Nothing is waiting.", d.Asks, homeAsk))
	add(len(d.Agents) > 0, pageOf(Agents, MostOnHome, "Your agents", "", d.Agents, homeAgent))
	add(len(d.Limits) > 0, pageOf(Limits, MostOnHome, "Limits", "", d.Limits, homeLimit))
	add(owner, pageOf(Grants, MostOnHome, "Live grants", "None. Approving for 24h makes one.", d.Grants, homeGrant))
	add(owner, pageOf(Notes, MostOnHome, "Notes", `None. Ticking "Remember this" on a decline makes one.`, d.Notes, homeNote))
	add(d.Admin, pageOf(Proposals, MostOnHome, "Proposed rules", "None is open.", d.Proposals, func(p view.Proposal) []slack.Block { return Proposal(p).Blocks }))
	add(d.Admin, pageOf(Rules, MostOnHome, "Learned rules", "None yet. Repeated approvals become proposals.", d.Rules, homeRule))
	add(owner || d.Admin, pageOf(Stats, MostOnHome, "The last 7 days", "No runs yet.", d.Week, figures))
	return pages
}

func homeAsk(card view.Card) []slack.Block {
	return append(askBlocks(card.Private()), footnote(deadline(&card)), slack.NewDividerBlock())
}

func homeAgent(agent view.Agent) []slack.Block {
	elements := []slack.BlockElement{button(RunNow, "Run now", agent.Name), button(Pause, "Pause", agent.Name)}
	if agent.PausedBy != "" {
		elements = []slack.BlockElement{button(Resume, "Resume", agent.Name)}
	} else if agent.Outside {
		elements = elements[1:]
	}
	return append(agentLines(agent), actions("agent:"+agent.Name, elements...))
}

func agentLines(agent view.Agent) []slack.Block {
	parts := []inline{bold(shortLine(agent.Name))}
	switch {
	case agent.Broken != "":
		parts = append(parts, words("\nITS FILE IS BROKEN, so it starts nothing: "+firstLines(agent.Broken, longestLine)))
	case agent.PausedBy != "":
		parts = append(parts, words("\nPaused by "), person(agent.PausedBy))
	case agent.Outside:
		parts = append(parts, words("\nRuns elsewhere, and asks here"))
	case agent.NextRun.IsZero():
		parts = append(parts, words("\nRuns on demand"))
	default:
		parts = append(parts, words("\nNext run: "), date(agent.NextRun))
	}
	others := len(agent.Live)
	if last := agent.LastRun; last != nil {
		parts = append(parts, words("\nLast run: "), date(last.Began), words(fmt.Sprintf(", %s (%s)", runStates[last.State], last.ID)))
		if slices.Contains(agent.Live, last.ID) {
			others--
		}
	}
	if others > 0 {
		parts = append(parts, words("\nStill going: "+text.Count(others, "earlier run")))
	}
	return []slack.Block{paragraph(parts...)}
}
