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
	knownFor   = time.Minute // so also the longest that someone who left a group can still decide
	unknownFor = 5 * time.Second
)

// directory turns the entries of owners and admins into user ids.
type directory struct {
	now     func() time.Time
	lookUp  func(ctx context.Context, entry string) ([]string, error)
	known   sync.Map // entry to lookup
	looking singleflight.Group
}

type lookup struct {
	ids   []string
	err   error
	until time.Time
}

func (d *directory) members(ctx context.Context, entry string) ([]string, error) {
	if cards.IsUserID(entry) {
		return []string{entry}, nil
	}
	if known, ok := d.known.Load(entry); ok && d.now().Before(known.(lookup).until) {
		return known.(lookup).ids, known.(lookup).err
	}
	looked := d.looking.DoChan(entry, func() (any, error) {
		found := lookup{until: d.now().Add(knownFor)}
		if found.ids, found.err = d.lookUp(context.WithoutCancel(ctx), entry); found.err != nil {
			found = lookup{err: fmt.Errorf("looking up %s: %w", entry, found.err), until: d.now().Add(unknownFor)}
		}
		d.known.Store(entry, found)
		return found, nil
	})
	select {
	case result := <-looked:
		return result.Val.(lookup).ids, result.Val.(lookup).err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// inDoubt reports whether a look-up has just failed for a reason that may pass.
func (d *directory) inDoubt() bool {
	for _, known := range d.known.Range {
		if found := known.(lookup); classify(found.err) == passing && d.now().Before(found.until) {
			return true
		}
	}
	return false
}

// all returns everyone who could be looked up, and why the others could not.
func (d *directory) all(ctx context.Context, entries []string) (ids []string, failures []error) {
	for _, entry := range entries {
		members, err := d.members(ctx, entry)
		if err != nil {
			failures = append(failures, err)
		}
		for _, id := range members {
			if !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	return ids, failures
}

// actor is a Slack user. A look-up that fails lets no one in.
func (b *Bot) actor(ctx context.Context, user string) record.Actor {
	return record.Actor{ID: user, Among: func(entries []string) bool {
		if !cards.IsUserID(user) {
			return false
		}
		return slices.Contains(entries, user) || slices.ContainsFunc(entries, func(entry string) bool {
			members, err := b.people.members(ctx, entry)
			if err != nil {
				b.log.Warn("a look-up failed, so it lets no one in", "error", err)
			}
			return slices.Contains(members, user)
		})
	}}
}

// lookUp asks Slack about an email address, a group's handle or a group's id.
func (b *Bot) lookUp(ctx context.Context, entry string) (ids []string, err error) {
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
	if handle, ok := strings.CutPrefix(entry, "@"); ok {
		if entry, err = b.groupID(ctx, handle); err != nil {
			return nil, err
		}
	}
	err = b.call(ctx, "usergroups.users.list", func() (err error) {
		ids, err = b.api.GetUserGroupMembersContext(ctx, entry)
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
