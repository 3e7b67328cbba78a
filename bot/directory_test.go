package bot

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/record"
)

func TestEntriesAreLookedUpSideBySideAndOnce(t *testing.T) {
	entries := []string{"a@acme.example", "b@acme.example", "@ops"}
	var asked sync.WaitGroup // it would panic at a fourth look-up
	asked.Add(len(entries))
	d := newDirectory(time.Now, func(_ context.Context, entry string) ([]string, error) {
		asked.Done()
		asked.Wait()
		return []string{"U0BOTH", "U" + entry[:1]}, nil
	})
	for range 2 {
		if ids := memberIDs(d.resolve(t.Context(), append(entries, "U0ID")), nil); !slices.Equal(ids, []string{"U0BOTH", "Ua", "Ub", "U@", "U0ID"}) {
			t.Errorf("got %q", ids)
		}
	}
}

func TestWhoStandsInForAFailedLookUp(t *testing.T) {
	down := errors.New("503")
	posted := &record.Message{DeliveredAt: second(5), Members: map[string][]string{"@ops": {"STORED"}}}
	for name, c := range map[string]struct {
		found  lookup
		posted *record.Message
		want   []string
	}{
		"an answer":                 {lookup{ids: []string{"NOW"}}, posted, []string{"NOW"}},
		"no such group":             {lookup{err: slack.SlackErrorResponse{Err: "no_such_subteam"}}, posted, nil},
		"no card":                   {lookup{err: down, ids: []string{"OLD"}, answered: second(9)}, nil, nil},
		"an answer before the card": {lookup{err: down, ids: []string{"OLD"}, answered: second(1)}, posted, []string{"STORED"}},
		"an answer since the card":  {lookup{err: down, ids: []string{"NEW"}, answered: second(9)}, posted, []string{"NEW"}},
	} {
		c.found.entry = "@ops"
		if got := c.found.members(c.posted); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
