package formats

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
	"github.com/assent-bot/assent/internal/testkit/redistest"
)

const (
	prefix = "{assent}:"
	legend = "# A key is TYPE NAME [TIME TO LIVE]. Its values follow, each after a tab and after any field, score or id.\n# taken "
)

var currentSet = fmt.Sprintf("testdata/format-%d.txt", record.Format)

func TestMain(m *testing.M) {
	toolsim.RunIfChild()
	os.Exit(m.Run())
}

// dataSet is a namespace at one moment.
type dataSet struct {
	taken time.Time
	keys  []key
}

type key struct {
	kind, name string
	ttl        time.Duration
	rows       [][]string // a value, after any field, score or id
}

func (k key) values() []string {
	var values []string
	for _, row := range k.rows {
		values = append(values, row[len(row)-1])
	}
	return values
}

func (set dataSet) String() string {
	var text strings.Builder
	text.WriteString(legend + set.taken.Format(time.RFC3339Nano) + "\n")
	for _, k := range set.keys {
		fmt.Fprintf(&text, "%s %s", k.kind, k.name)
		if k.ttl > 0 {
			fmt.Fprintf(&text, " %s", k.ttl)
		}
		for _, row := range k.rows {
			text.WriteString("\n\t" + strings.Join(row, "\t"))
		}
		text.WriteString("\n")
	}
	return text.String()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readSet(path string) dataSet {
	lines := strings.Split(strings.TrimSpace(strings.TrimPrefix(string(must(os.ReadFile(path))), legend)), "\n")
	set := dataSet{taken: must(time.Parse(time.RFC3339Nano, lines[0]))}
	for _, line := range lines[1:] {
		if row, indented := strings.CutPrefix(line, "\t"); indented {
			last := &set.keys[len(set.keys)-1]
			last.rows = append(last.rows, strings.Split(row, "\t"))
			continue
		}
		words := append(strings.Fields(line), "0s")
		set.keys = append(set.keys, key{kind: words[0], name: words[1], ttl: must(time.ParseDuration(words[2]))})
	}
	return set
}

// installation has the stored runs' agent, and a client that sees Redis as it is.
type installation struct {
	*rig.Rig
	redis *redis.Client
}

func install(t *testing.T) installation {
	t.Helper()
	url := redistest.URL(t)
	in := installation{rig.New(t, rig.Options{RedisURL: url}), redis.NewClient(must(redis.ParseURL(url)))}
	t.Cleanup(func() { in.redis.Close() })
	command, args := toolsim.Command(toolsim.Options{Record: filepath.Join(in.Dir, "calls.jsonl"), Dir: in.Files})
	script := "exec '" + strings.Join(append([]string{command}, args...), "' '") + "'\n"
	in.Must(os.WriteFile(filepath.Join(in.Dir, "office.sh"), []byte(script), 0o600))
	for _, agent := range []string{"bea", "refunds", "ci"} {
		in.Write(agent, string(must(os.ReadFile("testdata/"+agent+".yaml"))))
	}
	return in
}

func (in installation) dump() dataSet {
	ctx, set := in.Ctx, dataSet{taken: in.App.Store.Now()}
	for _, name := range slices.Sorted(slices.Values(must(in.redis.Keys(ctx, "*").Result()))) {
		k := key{kind: must(in.redis.Type(ctx, name).Result()), name: strings.TrimPrefix(name, prefix), ttl: must(in.redis.TTL(ctx, name).Result())}
		add := func(row ...string) { k.rows = append(k.rows, row) }
		switch k.kind {
		case "string":
			add(must(in.redis.Get(ctx, name).Result()))
		case "list":
			for _, value := range must(in.redis.LRange(ctx, name, 0, -1).Result()) {
				add(value)
			}
		case "set":
			for _, member := range slices.Sorted(slices.Values(must(in.redis.SMembers(ctx, name).Result()))) {
				add(member)
			}
		case "hash":
			fields := must(in.redis.HGetAll(ctx, name).Result())
			for _, field := range slices.Sorted(maps.Keys(fields)) {
				add(field, fields[field])
			}
		case "zset":
			for _, member := range must(in.redis.ZRangeWithScores(ctx, name, 0, -1).Result()) {
				add(strconv.FormatFloat(member.Score, 'f', -1, 64), fmt.Sprint(member.Member))
			}
		case "stream":
			for _, entry := range must(in.redis.XRange(ctx, name, "-", "+").Result()) {
				for field, value := range entry.Values { // each has one
					add(entry.ID, field, fmt.Sprint(value))
				}
			}
		}
		set.keys = append(set.keys, k)
	}
	return set
}

var adders = map[string]string{"string": "SET", "list": "RPUSH", "set": "SADD", "hash": "HSET", "zset": "ZADD", "stream": "XADD"}

// load fills Redis, and turns the clock to when the set was taken.
func (in installation) load(set dataSet) {
	pipe := in.redis.Pipeline()
	for _, k := range set.keys {
		for _, row := range k.rows {
			words := []any{adders[k.kind], prefix + k.name}
			for _, word := range row {
				words = append(words, word)
			}
			pipe.Do(in.Ctx, words...)
		}
		if k.ttl > 0 {
			pipe.Expire(in.Ctx, prefix+k.name, k.ttl)
		}
	}
	must(pipe.Exec(in.Ctx))
	in.Advance(set.taken.Sub(in.App.Store.Now()))
}
