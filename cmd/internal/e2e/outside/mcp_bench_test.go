package outside

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/redisserver"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
	"github.com/assent-bot/assent/internal/store"
)

// withToken sends bea's token with each request.
type withToken struct{}

func (withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+token)
	return http.DefaultTransport.RoundTrip(r)
}

// BenchmarkRouteCall makes an allowed call through the route and the same call directly, in turns, with the SDK's client.
// Redis syncs every write. Use -benchtime 1000x, which stays within a token's rate.
func BenchmarkRouteCall(b *testing.B) {
	for _, kind := range []string{"stdio", "http"} {
		b.Run(kind, func(b *testing.B) {
			server, err := redisserver.Start(b.Context(), redisserver.Options{Dir: b.TempDir()})
			if err != nil {
				b.Fatal(err)
			}
			b.Cleanup(func() { server.Close() })
			s := site{Rig: rig.New(b, rig.Options{RedisURL: server.URL(), NoSlack: true})}
			command, args := toolsim.Command(toolsim.Options{})
			var upstream mcp.Transport = &mcp.CommandTransport{Command: exec.Command(command, args...)}
			entry := fmt.Sprintf("{command: %q, args: [%q, %q, %q]}", command, args[0], args[1], args[2])
			if kind == "http" {
				hosted, err := toolsim.StartHTTP(toolsim.Options{})
				s.Must(err)
				b.Cleanup(hosted.Stop)
				upstream, entry = &mcp.StreamableClientTransport{Endpoint: hosted.URL()}, fmt.Sprintf("{url: %q}", hosted.URL())
			}
			s.outsideAgent("bea", token, "servers:\n  office: "+entry)
			route := &mcp.StreamableClientTransport{Endpoint: s.Serve().URL + mcpPath, HTTPClient: &http.Client{Transport: withToken{}}}
			direct, routed := s.timer(upstream, "search"), s.timer(route, "office__search")

			var directly, through []time.Duration
			before := commitsOf(b, server)
			for b.Loop() {
				directly, through = append(directly, direct()), append(through, routed())
			}
			b.ReportMetric(float64(commitsOf(b, server)-before)/float64(b.N), "commits/call")
			b.ReportMetric(medianMillis(directly), "direct-ms")
			b.ReportMetric(medianMillis(through)-medianMillis(directly), "added-ms")
			b.ReportMetric((slices.Min(through)-slices.Min(directly)).Seconds()*1000, "least-added-ms")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkRouteWaiting measures the heap and stacks of 1,000 callers whose asks are open. Use -benchtime 1x.
func BenchmarkRouteWaiting(b *testing.B) {
	const callers = 1000
	for b.Loop() {
		s := site{Rig: rig.New(b, rig.Options{NoSlack: true})}
		s.outsideAgent("bea", token, "")
		s.replica = s.Serve()
		s.connect().call("office__search", `{"query":"a"}`).succeeds()
		before := bytesInUse()
		for i := range callers {
			// A bare connection, so that the clients' own memory is next to none.
			conn, err := net.Dial("tcp", strings.TrimPrefix(s.replica.URL, "http://"))
			s.Must(err)
			b.Cleanup(func() { conn.Close() })
			body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"office__refund","arguments":{"order":%d}}}`, i)
			_, err = fmt.Fprintf(conn, "POST %s?session=%d HTTP/1.1\r\nHost: assent\r\nAuthorization: Bearer %s\r\nAccept: text/event-stream\r\nContent-Length: %d\r\n\r\n%s",
				mcpPath, i%50, token, len(body), body)
			s.Must(err)
		}
		s.Until("every ask to be open", func() bool { return rig.Read(s.Rig, store.Asks("bea").Count) == callers })
		b.ReportMetric((bytesInUse()-before)/callers/1024, "KiB/caller")
		b.ReportMetric(0, "ns/op")
	}
}

func bytesInUse() float64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return float64(memory.HeapAlloc + memory.StackInuse)
}

// timer connects, and returns a function that times one call.
func (s site) timer(transport mcp.Transport, tool string) func() time.Duration {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1"}, nil).Connect(context.Background(), transport, nil)
	s.Must(err)
	s.T.Cleanup(func() { session.Close() })
	call := func() time.Duration {
		began := time.Now()
		result, err := session.CallTool(context.Background(), &mcp.CallToolParams{Name: tool, Arguments: map[string]string{"query": "a"}})
		if err != nil || result.IsError {
			s.T.Fatalf("the call failed: %v %v", err, result)
		}
		return time.Since(began)
	}
	call()
	return call
}

func medianMillis(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
}

// commitsOf adds up the numbers that every sender has given its commits.
func commitsOf(b *testing.B, server *redisserver.Server) (total int) {
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer client.Close()
	for _, key := range client.Keys(b.Context(), "*:commit:*").Val() {
		number, _, _ := strings.Cut(client.Get(b.Context(), key).Val(), " ")
		count, _ := strconv.Atoi(number)
		total += count
	}
	return total
}
