package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/model"
	"github.com/assent-bot/assent/internal/record"
)

// briefing is a brief, with the id that it is stored under and what it was made from.
type briefing struct {
	id      string
	brief   *record.Brief
	agent   *config.Agent
	servers map[string]string // their instructions, by name
}

// brief freezes the prompt and the tools for a new run. Providers bind a model's thinking to both.
func (r *Runner) brief(ctx context.Context, agent *config.Agent, run string) (*briefing, error) {
	offered, err := r.list(ctx, agent, run)
	if err != nil {
		return nil, err
	}
	listed, servers := offered.tools, offered.instructions
	if known, ok := r.briefs.Load(agent.Name); ok {
		if b := known.(*briefing); b.agent == agent && slices.EqualFunc(b.brief.Tools, listed, sameTool) && maps.Equal(b.servers, servers) {
			return b, nil
		}
	}
	offers := model.Reduce(r.gate.Offers(agent, listed))
	switch {
	case len(offers) > 0 || len(agent.Servers) == 0:
	case len(listed) > 0:
		return nil, errors.New("it has no tools, because its rules block every one that its servers list")
	default: // the model could only report that all is well
		return nil, fmt.Errorf("it has no tools: its servers list none, or their only keys admit none. Look at `assent tools %s`", agent.Name)
	}
	if agent.Memory && !slices.ContainsFunc(listed, func(tool record.Tool) bool { return tool.Name == record.RememberTool }) {
		offers = append(offers, rememberOffer)
	}
	brief := &record.Brief{Model: agent.Model, System: system(agent, r.api(agent.Model), offers, servers), Offers: offers, Tools: listed}
	encoded, err := json.Marshal(brief)
	if err != nil {
		return nil, fmt.Errorf("encoding the tools: %w", err)
	}
	if err := r.gate.ReviewGrants(ctx, agent.Name, listed); err != nil {
		return nil, err
	}
	made := &briefing{id: record.Hash(string(encoded)), brief: brief, agent: agent, servers: servers}
	r.briefs.Store(agent.Name, made)
	return made, nil
}

func sameTool(a, b record.Tool) bool {
	return a.Name == b.Name && a.Fingerprint == b.Fingerprint && a.Description == b.Description &&
		(a.Claims == b.Claims || a.Claims != nil && b.Claims != nil && *a.Claims == *b.Claims)
}

// api is the wire format of a model written as PROVIDER/NAME.
func (r *Runner) api(fullName string) config.API {
	prefix, _, _ := strings.Cut(fullName, "/")
	return r.settings.Providers[prefix].API
}

// client returns the client for a model written as PROVIDER/NAME, and the name.
func (r *Runner) client(fullName string) (*model.Client, string, error) {
	prefix, name, _ := strings.Cut(fullName, "/")
	if known, ok := r.clients.Load(prefix); ok {
		return known.(*model.Client), name, nil
	}
	provider, ok := r.settings.Providers[prefix]
	if !ok {
		return nil, "", fmt.Errorf("the settings have no provider %q; add it under providers", prefix)
	}
	known, _ := r.clients.LoadOrStore(prefix, model.New(provider, r.settings.ProviderHeaders[prefix]))
	return known.(*model.Client), name, nil
}

// CheckModel asks a provider whether it takes the key and knows the model. It spends no tokens.
func (r *Runner) CheckModel(ctx context.Context, fullName string) error {
	client, name, err := r.client(fullName)
	if err != nil {
		return err
	}
	return client.Check(ctx, name)
}

// TryModel sends the request that an agent's run would open with, and returns the tokens that it cost.
// It runs no call and stores nothing.
func (r *Runner) TryModel(ctx context.Context, agent *config.Agent) (tokens int, err error) {
	made, err := r.brief(ctx, agent, "")
	if err != nil {
		return 0, err
	}
	p := &progress{run: &record.Run{Began: time.Now()}, brief: made.brief}
	reply, err := r.ask(ctx, agent, p, p.tell(agent, r.api(agent.Model)))
	return reply.Usage.Total(), err
}
