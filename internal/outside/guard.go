package outside

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/outside/wire"
	"github.com/assent-bot/assent/internal/text"
)

// Limits are what one agent's token may ask of one replica.
type Limits struct {
	PerSecond, Burst int // requests
	InFlight         int
}

// DefaultLimits leave room for thousands of callers that wait.
var DefaultLimits = Limits{PerSecond: 500, Burst: 5000, InFlight: 4000}

// Guard lets a request reach an agent's routes only with that agent's token, and within its limits.
type Guard struct {
	catalog *config.Catalog
	limits  Limits
	usage   sync.Map // agent name to *usage
}

type usage struct {
	rate     *rate.Limiter
	inFlight atomic.Int64
}

// NewGuard returns a Guard.
func NewGuard(catalog *config.Catalog, limits Limits) *Guard {
	return &Guard{catalog: catalog, limits: limits}
}

type agentKey struct{}

// AgentOf returns the agent whose token a guarded request bears, as its file last loaded.
func AgentOf(r *http.Request) *config.Agent { return r.Context().Value(agentKey{}).(*config.Agent) }

// Any guards a route that every agent with a token has. Its pattern must name the {agent}.
func (g *Guard) Any(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// An unknown agent, a closed one and a wrong token get one answer, so that names cannot be probed.
		agent := g.catalog.LastGood(r.PathValue("agent"))
		if agent == nil || !bears(r, agent.Token) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			Refuse(w, http.StatusUnauthorized, "send the agent's token as Authorization: Bearer TOKEN")
			return
		}
		used := g.usageOf(agent.Name)
		defer used.inFlight.Add(-1)
		switch {
		case used.inFlight.Add(1) > int64(g.limits.InFlight):
			Refuse(w, http.StatusTooManyRequests, fmt.Sprintf("this agent has %s requests open, which is the limit", text.Number(g.limits.InFlight)))
		case !used.rate.Allow():
			Refuse(w, http.StatusTooManyRequests, fmt.Sprintf("this agent is past its limit of %s requests a second", text.Number(g.limits.PerSecond)))
		default:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), agentKey{}, agent)))
		}
	})
}

// Outside guards a route that only an outside agent has. It reads the body within the listener's time limit,
// and then lifts that limit, since the answer may take as long as a person does.
func (g *Guard) Outside(next http.Handler) http.Handler {
	return g.Any(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if agent := AgentOf(r); !agent.Outside {
			Refuse(w, http.StatusNotFound, agent.Name+" has no such route, because its file does not say outside: true")
			return
		}
		if !readBody(w, r) {
			return
		}
		connection := http.NewResponseController(w)
		_, _ = connection.SetReadDeadline(time.Time{}), connection.SetWriteDeadline(time.Time{}) // a writer that cannot has none
		next.ServeHTTP(w, r)
	}))
}

// deepestBody leaves room for what surrounds a call's arguments.
const deepestBody = 2 * wire.MaxDepth

// readBody puts a request's body in memory, or refuses the request.
func readBody(w http.ResponseWriter, r *http.Request) bool {
	var body []byte
	var err error = &http.MaxBytesError{}
	if r.ContentLength <= wire.MaxBody {
		body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, wire.MaxBody))
	}
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		Refuse(w, http.StatusRequestEntityTooLarge, "the body is over 1 MiB")
	case err != nil:
		Refuse(w, http.StatusBadRequest, "the body could not be read: "+err.Error())
	case depth(body) > deepestBody:
		Refuse(w, http.StatusRequestEntityTooLarge, tooDeep)
	default:
		r.Body = io.NopCloser(bytes.NewReader(body))
		return true
	}
	return false
}

var tooDeep = fmt.Sprintf("the arguments may nest %d deep at most", wire.MaxDepth)

// depth is how deeply JSON nests. It does not check that the text is JSON.
func depth(json []byte) (deepest int) {
	level, quoted := 0, false
	for i := 0; i < len(json); i++ {
		switch c := json[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			level++
			deepest = max(deepest, level)
		case c == '}' || c == ']':
			level--
		}
	}
	return deepest
}

func (g *Guard) usageOf(agent string) *usage {
	known, ok := g.usage.Load(agent)
	if !ok {
		known, _ = g.usage.LoadOrStore(agent, &usage{rate: rate.NewLimiter(rate.Limit(g.limits.PerSecond), g.limits.Burst)})
	}
	return known.(*usage)
}

func bears(r *http.Request, token string) bool {
	scheme, sent, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	want, got := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(strings.TrimSpace(sent)))
	return token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(want[:], got[:]) == 1
}
