package bot

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"golang.org/x/sync/singleflight"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/internal/record"
)

const (
	knownFor      = time.Minute // so also the longest that someone who left a group can still decide
	unknownFor    = 5 * time.Second
	lookUpsAtOnce = 16
)

// directory turns the entries of owners and admins into member ids. An entry is an id, an email address or a user group.
type directory struct {
	now     func() time.Time
	lookUp  func(ctx context.Context, entry string) ([]string, error)
	known   sync.Map // entry to lookup
	looking singleflight.Group
	slots   chan struct{}
}

func newDirectory(now func() time.Time, lookUp func(context.Context, string) ([]string, error)) *directory {
	return &directory{now: now, lookUp: lookUp, slots: make(chan struct{}, lookUpsAtOnce)}
}

// lookup is what is known of one entry.
type lookup struct {
	entry string
	err   error // of the latest try
	until time.Time
	// ids is Slack's last answer, which may be older than err.
	ids      []string
	answered time.Time
}

// failed reports whether Slack gave no answer. That there is no such person or group is an answer.
func (l lookup) failed() bool { return l.err != nil && classify(l.err) != notFound }

// members returns the entry's ids. If the look-up failed, it returns those that were stored with a card's message,
// or Slack's last answer if that is newer. Without such a message, which may be nil, it returns none.
func (l lookup) members(posted *record.Message) []string {
	switch {
	case !l.failed():
		return l.ids
	case posted == nil:
		return nil
	case !posted.DeliveredAt.IsZero() && l.answered.After(posted.DeliveredAt):
		return l.ids
	}
	return posted.Members[l.entry]
}

func (d *directory) cached(entry string) (found lookup, fresh bool) {
	if cards.IsUserID(entry) {
		return lookup{entry: entry, ids: []string{entry}}, true
	}
	known, _ := d.known.Load(entry)
	found, _ = known.(lookup)
	found.entry = entry
	return found, d.now().Before(found.until)
}

// resolve looks up entries side by side. Those that are not in when ctx ends count as failed, and go on for the next caller.
func (d *directory) resolve(ctx context.Context, entries []string) []lookup {
	var pending []<-chan singleflight.Result
	for _, entry := range entries {
		if _, fresh := d.cached(entry); !fresh {
			pending = append(pending, d.looking.DoChan(entry, func() (any, error) {
				d.refresh(context.WithoutCancel(ctx), entry)
				return nil, nil
			}))
		}
	}
	for _, done := range pending {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
	found := make([]lookup, len(entries))
	for i, entry := range entries {
		var fresh bool
		if found[i], fresh = d.cached(entry); !fresh && ctx.Err() != nil {
			found[i].err = fmt.Errorf("looking up %s: %w", entry, ctx.Err())
		}
	}
	return found
}

func (d *directory) refresh(ctx context.Context, entry string) {
	d.slots <- struct{}{}
	ids, err := d.lookUp(ctx, entry)
	<-d.slots
	found, _ := d.cached(entry)
	found.err, found.until = nil, d.now().Add(knownFor)
	if err != nil {
		found.err, found.until = fmt.Errorf("looking up %s: %w", entry, err), d.now().Add(unknownFor)
	}
	if !found.failed() {
		found.ids, found.answered = ids, d.now()
	}
	d.known.Store(entry, found)
}

// memberIDs lists everyone behind some entries, once each.
func memberIDs(lookups []lookup, posted *record.Message) (ids []string) {
	for _, found := range lookups {
		for _, id := range found.members(posted) {
			if !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// lookUp asks Slack about an email address, a group's handle or a group's id.
func (b *Bot) lookUp(ctx context.Context, entry string) (ids []string, err error) {
	defer func() {
		if err != nil {
			b.log.Warn("a look-up in Slack failed", "entry", entry, "error", err)
		}
	}()
	if strings.Index(entry, "@") > 0 {
		err = b.call(ctx, "users.lookupByEmail", func() error {
			user, err := b.api.GetUserByEmailContext(ctx, entry)
			if err == nil && user.Deleted {
				return slack.SlackErrorResponse{Err: "user_disabled"}
			} else if err == nil {
				ids = []string{user.ID}
			}
			return err
		})
		return ids, err
	}
	group := entry
	if handle, ok := strings.CutPrefix(entry, "@"); ok {
		if group, err = b.groupID(ctx, handle); err != nil {
			return nil, err
		}
	}
	err = b.call(ctx, "usergroups.users.list", func() (err error) {
		ids, err = b.api.GetUserGroupMembersContext(ctx, group)
		return err
	})
	return ids, err
}

func (b *Bot) groupID(ctx context.Context, handle string) (string, error) {
	var groups []slack.UserGroup
	err := b.call(ctx, "usergroups.list", func() (err error) {
		groups, err = b.api.GetUserGroupsContext(ctx)
		return err
	})
	for _, group := range groups {
		if strings.EqualFold(group.Handle, handle) {
			return group.ID, nil
		}
	}
	if err == nil {
		err = slack.SlackErrorResponse{Err: "no_such_subteam"}
	}
	return "", err
}
