// Package store keeps Assent's state in Redis: records, the commit that changes them, queues, timers and leases.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

// ErrUnavailable wraps every failure to reach Redis. A commit that ends in it may or may not have been applied.
var ErrUnavailable = errors.New("no answer from Redis")

// Options are what a Store needs beside its address.
type Options struct {
	Log *slog.Logger
	// LeaseTerm is how long a silent replica keeps its jobs. The default is 10 seconds.
	LeaseTerm time.Duration
	// Ahead is added to Redis's clock, so that tests can let hours pass.
	Ahead func() time.Duration
}

// Store is one process's connection to a namespace.
type Store struct {
	client  *redis.Client
	batcher *batcher
	prefix  string
	self    string
	log     *slog.Logger
	term    time.Duration
	clock   clock
	senders senders

	failsOver bool // through Sentinel

	lastFault atomic.Int64 // Unix milliseconds
	replicas  atomic.Int64 // of Redis itself
	upgraded  atomic.Bool
	offerTo   atomic.Pointer[worker]
	seldom    sync.Map // record name to stored; see seldomChanges
	turns     sync.Map // agent name to turn
	briefs    sync.Map
	observe   func(record.Event)
}

// Errors are returned and logged once, by whoever can act on them.
var silenceClient = sync.OnceFunc(logging.Disable)

// Open connects and reads Redis's clock.
func Open(ctx context.Context, settings config.Redis, options Options) (*Store, error) {
	silenceClient()
	client, err := connect(settings)
	if err != nil {
		return nil, err
	}
	s := &Store{
		client:  client,
		batcher: &batcher{client: client},
		prefix:  "{" + settings.Namespace + "}:",
		self:    record.NewID(),
		log:     cmp.Or(options.Log, slog.Default()),
		term:    cmp.Or(options.LeaseTerm, defaultTerm),

		failsOver: settings.Sentinel.Master != "",
	}
	s.clock.ahead = options.Ahead
	s.senders.owner = s.self
	if err := s.greet(ctx); err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("%w; check redis.url and that the server is running", err)
	}
	s.countReplicas(ctx)
	return s, nil
}

// greet fails at once on a wrong address or password, but has patience with a server that is there and hangs up or is still loading.
func (s *Store) greet(ctx context.Context) error {
	err := s.readClock(ctx)
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || redis.IsLoadingError(err) {
		return s.persist(ctx, func() error { return s.readClock(ctx) })
	}
	return s.fault(ctx, err)
}

func connect(settings config.Redis) (*redis.Client, error) {
	options := &redis.Options{}
	if settings.URL != "" {
		var err error
		if options, err = redis.ParseURL(settings.URL); err != nil {
			if quoting, ok := errors.AsType[*url.Error](err); ok {
				err = quoting.Err // the rest repeats the URL, password and all
			}
			return nil, fmt.Errorf("reading redis.url: %w; write it as redis://HOST:6379/0", err)
		}
	}
	// The client's own retries would apply a write twice. The commit resends safely instead.
	const noRetries, poolSize = -1, 64
	const noTimeout = -1 // the limit on stalls takes its place
	stall := cmp.Or(max(options.ReadTimeout, 0), stallLimit)
	options.DialTimeout = cmp.Or(options.DialTimeout, stallLimit)
	options.Dialer = withStallLimit(redis.NewDialer(options), stall)
	if sentinel := settings.Sentinel; sentinel.Master != "" {
		return redis.NewFailoverClient(&redis.FailoverOptions{
			MasterName: sentinel.Master, SentinelAddrs: sentinel.Addresses,
			Username: options.Username, Password: options.Password, DB: options.DB, TLSConfig: options.TLSConfig,
			MaxRetries: noRetries, DialerRetries: 1, PoolSize: poolSize, ContextTimeoutEnabled: true, Protocol: 2, DisableIdentity: true,
			Dialer: options.Dialer, ReadTimeout: noTimeout, WriteTimeout: noTimeout, PoolTimeout: stall,
		}), nil
	}
	options.MaxRetries, options.DialerRetries, options.PoolSize = noRetries, 1, cmp.Or(options.PoolSize, poolSize)
	options.ContextTimeoutEnabled, options.Protocol, options.DisableIdentity = true, 2, true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	options.ReadTimeout, options.WriteTimeout, options.PoolTimeout = noTimeout, noTimeout, cmp.Or(options.PoolTimeout, stall)
	return redis.NewClient(options), nil
}

// Close drops the connections.
func (s *Store) Close() error { return s.client.Close() }

// Self is this process's id among the replicas.
func (s *Store) Self() string { return s.self }

// Now is Redis's time, which every deadline is measured in.
func (s *Store) Now() time.Time { return s.clock.now() }

// Ping checks the connection and sets the clock.
func (s *Store) Ping(ctx context.Context) error { return s.fault(ctx, s.readClock(ctx)) }

func (s *Store) readClock(ctx context.Context) error {
	now, err := s.client.Time(ctx).Result()
	if err == nil {
		s.clock.set(now)
	}
	return err
}

// Writable fails unless Redis takes writes. One that is full, demoted or short of replicas still answers a Ping.
func (s *Store) Writable(ctx context.Context) error {
	return s.fault(ctx, s.client.Set(ctx, s.prefix+senderKey(s.self+":0"), 0, time.Second).Err())
}

// LastFault is when this process last failed to reach Redis.
func (s *Store) LastFault() time.Time { return time.UnixMilli(s.lastFault.Load()) }

// Observe has every ledger event that this process commits passed to see. Call it before any commit.
func (s *Store) Observe(see func(record.Event)) { s.observe = see }

// fault sorts an error from the client: one that Redis means, or one that may pass.
func (s *Store) fault(ctx context.Context, err error) error {
	if err == nil || errors.Is(err, redis.Nil) {
		return nil
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	if redis.HasErrorPrefix(err, "WRONGTYPE") {
		return fmt.Errorf("a key in this namespace belongs to something else: %w", err)
	}
	// Lua does not roll back, so sending a script that broke halfway again would repeat its first half.
	if text := err.Error(); strings.HasPrefix(text, "ERR") && strings.Contains(text, "script") {
		return fmt.Errorf("a script was refused; check that nothing else writes in this namespace, and the Redis user's permissions: %w", err)
	}
	s.lastFault.Store(s.Now().UnixMilli())
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// sleep reports whether the whole time passed.
func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
