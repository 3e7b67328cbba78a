package mcproute

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/model"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/runner"
	"github.com/assent-bot/assent/internal/tools"
)

// menu is what an agent's servers offered at one moment. It is never changed.
type menu struct {
	agent        *config.Agent
	briefID      string
	brief        *record.Brief
	definitions  []json.RawMessage      // for the client
	named        map[string]record.Tool // by every name that a call may use
	instructions string
}

func ownInstructions(agent *config.Agent) string {
	words := "Some of these tools wait for an owner's approval, which can take minutes. A result that begins with NOT RUN means that " +
		"the call did not happen. Follow what it says, and never look for another way to do what was declined or blocked."
	if agent.Review != config.ReviewOff {
		words += "\n\n" + runner.ReviewInstructions
	}
	return words
}

// readMenu asks every server, starting those that are not running.
func (rt *Route) readMenu(ctx context.Context, agent *config.Agent) (*menu, error) {
	servers := slices.Sorted(maps.Keys(agent.Servers))
	listings := make([]tools.Listing, len(servers))
	var asking errgroup.Group
	for i, server := range servers {
		asking.Go(func() (err error) {
			listings[i], err = rt.Runner.Listing(ctx, agent, server)
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return nil, err
	}

	made := &menu{agent: agent, brief: &record.Brief{}, definitions: []json.RawMessage{}, named: map[string]record.Tool{}}
	for i, listing := range listings {
		made.brief.Tools = append(made.brief.Tools, listing.Tools...)
		made.offer(servers[i], listing, rt.Gate.Offers(agent, listing.Tools))
		if listing.Instructions != "" {
			made.instructions += fmt.Sprintf("\n\nOf the tools whose names begin with %s__, their server says:\n%s",
				servers[i], credentials(agent, servers[i]).Text(listing.Instructions))
		}
	}
	made.briefID = record.Hash(string(encode(made.brief)))

	if before := rt.cachedMenu(agent); before == nil || before.briefID != made.briefID {
		if err := rt.Gate.ReviewGrants(ctx, agent.Name, made.brief.Tools); err != nil {
			return nil, err
		}
	}
	rt.menus.Store(agent.Name, made)
	return made, nil
}

// offer lists a server's tools under names that model APIs take, such as SERVER__TOOL.
// One that the rules block outright is not among offers. It can still be called, and is then told why not.
func (m *menu) offer(server string, listing tools.Listing, offers []record.Offer) {
	for _, tool := range listing.Tools {
		m.named[tool.Name], m.named[model.WireName(tool.Name)] = tool, tool
	}
	for _, offer := range offers {
		own, ours := strings.CutPrefix(offer.Name, server+".")
		if !ours {
			continue
		}
		definition := set(listing.Definitions[own], "name", encode(model.WireName(offer.Name)))
		// The review argument may have been added. And a client may refuse the whole list for one tool without a schema.
		if !bytes.Equal(offer.Schema, m.named[offer.Name].Schema) || !gjson.GetBytes(definition, "inputSchema").IsObject() {
			definition = set(definition, "inputSchema", offer.Schema)
		}
		m.definitions = append(m.definitions, hideInJSON(m.agent, server, definition))
	}
}

// cachedMenu is nil unless a menu was read for this very version of the file.
func (rt *Route) cachedMenu(agent *config.Agent) *menu {
	if known, ok := rt.menus.Load(agent.Name); ok && known.(*menu).agent == agent {
		return known.(*menu)
	}
	return nil
}

var errNoTool = errors.New("no such tool")

// find returns the tool that a call names, and a menu that has it as its server does now.
// While that tool is unchanged, no other server is asked, so one that is down holds up no call of another.
func (rt *Route) find(ctx context.Context, agent *config.Agent, name string) (*menu, record.Tool, error) {
	if known := rt.cachedMenu(agent); known != nil && known.named[name].Name != "" {
		if unchanged, err := rt.Runner.StillOffers(ctx, agent, known.named[name]); unchanged || err != nil {
			return known, known.named[name], err
		}
	}
	read, err := rt.readMenu(ctx, agent)
	if err != nil {
		return nil, record.Tool{}, err
	}
	tool, listed := read.named[name]
	if !listed {
		return nil, tool, errNoTool
	}
	return read, tool, nil
}
