package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/redisserver"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

const (
	oldestRedis = 7
	recently    = 7 * 24 * time.Hour
)

// redisFacts are a server's INFO fields and settings. One that it would not tell is absent.
type redisFacts map[string]string

// checkRedis only reads: a commit would raise the stored format, and shut out the replicas of an older release.
func (d *doctor) checkRedis(ctx context.Context) {
	d.checkDisk()
	a, err := app.Open(ctx, d.settings, app.Options{})
	if err != nil {
		fix := ""
		if errors.Is(err, redisserver.ErrNotInstalled) {
			fix = "Install it, or set redis.url to a server that you run."
		}
		d.say("Redis", view.Unhealthy, err.Error(), fix)
		return
	}
	defer a.Close()
	facts := readFacts(ctx, a.Store)
	for _, check := range []view.Check{facts.version(), facts.persistence(), facts.eviction()} {
		d.report(check)
	}
	if facts["role"] == "slave" || facts.hasReplicas() || d.settings.Redis.Sentinel.Master != "" {
		d.report(facts.replication())
	}
	if facts.hasReplicas() {
		if err := a.Store.TryWait(ctx); err != nil {
			d.say("Redis WAIT", view.Unhealthy, "Redis has a replica but refuses WAIT, so no call's start can be confirmed and every call fails unsent: "+err.Error(),
				"Let this Redis user run WAIT, or move to a server that has it. ElastiCache Serverless does not.")
		}
	}
	var replicas []*record.Replica
	var setAside []record.SetAside
	if err := a.Store.View(ctx, func(tx *store.Tx) error {
		replicas, setAside = view.Replicas(tx), store.SetAside.All(tx)
		return nil
	}); err != nil {
		d.say("Redis data", view.Unhealthy, err.Error(), "Check redis.namespace, and what Redis lets this user do.")
		return
	}
	d.checkReplicas(replicas)
	d.checkJobs(setAside, a.Store.Now())
}

// checkDisk speaks only of the private Redis's disk, and only when it is short of space.
func (d *doctor) checkDisk() {
	if d.settings.Redis.URL != "" || d.settings.Redis.Sentinel.Master != "" {
		return
	}
	if shortage := redisserver.CheckDisk(d.settings.DataDir); shortage != nil {
		health := view.Doubtful
		if shortage.Full() {
			health = view.Unhealthy
		}
		d.say("Redis disk", health, shortage.Error(), "Free some space, or move data_dir to a larger disk. A shorter retention keeps less.")
	}
}

// readFacts takes what it can from INFO, since hosted servers often refuse CONFIG.
func readFacts(ctx context.Context, s *store.Store) redisFacts {
	facts := redisFacts{}
	for _, section := range []string{"server", "persistence", "memory", "replication"} {
		fields, _ := s.Info(ctx, section) // a refusal leaves those checks unchecked
		maps.Copy(facts, fields)
	}
	for _, name := range []string{"appendfsync", "no-appendfsync-on-rewrite", "min-replicas-to-write", "min-replicas-max-lag"} {
		facts[name], _ = s.Setting(ctx, name)
	}
	return facts
}

func (f redisFacts) hasReplicas() bool { return cmp.Or(f["connected_slaves"], "0") != "0" }

// advise picks the fix that this server allows. One that refuses CONFIG is taken to be hosted.
func (f redisFacts) advise(own, hosted string) string {
	if f["appendfsync"] == "" {
		return hosted
	}
	return own
}

func about(subject string) func(health view.Health, detail, fix string) view.Check {
	return func(health view.Health, detail, fix string) view.Check {
		return view.Check{Subject: subject, Health: health, Detail: detail, Fix: fix}
	}
}

func (f redisFacts) version() view.Check {
	check, name := about("Redis version"), "Redis "+f["redis_version"]
	if valkey := f["valkey_version"]; valkey != "" {
		name = "Valkey " + valkey
	}
	first, _, _ := strings.Cut(f["redis_version"], ".")
	switch major, err := strconv.Atoi(first); {
	case err != nil:
		return check(view.Unchecked, "the server does not say", "Make sure that it is Redis 7 or later, or Valkey.")
	case major < oldestRedis:
		return check(view.Unhealthy, name+" is too old", "Use Redis 7 or later, or Valkey.")
	case cmp.Or(f["redis_mode"], f["server_mode"]) == "cluster":
		return check(view.Unhealthy, name+" runs as a cluster, whose redirections Assent does not follow", "Use a single server, or Sentinel.")
	}
	return check(view.Healthy, name, "")
}

func (f redisFacts) persistence() view.Check {
	hosted := "In your host's console, choose a plan that syncs every write to disk. Where there is none, as on ElastiCache, add a replica with automatic failover."
	if f.hasReplicas() {
		hosted = "If your host offers a plan that syncs every write to disk, choose it. Otherwise keep a replica in another zone."
	}
	fix := f.advise("Set appendonly yes and appendfsync always, with CONFIG SET first and then in redis.conf.", hosted)
	check := about("Redis persistence")
	switch {
	case f["aof_enabled"] == "":
		return check(view.Unchecked, "the server does not say", fix)
	case f["aof_enabled"] == "0" && f.hasReplicas():
		return check(view.Doubtful, "the append-only file is off, so only the replicas keep recent writes", fix)
	case f["aof_enabled"] == "0":
		return check(view.Unhealthy, "the append-only file is off, so a crash loses answers and could let a call run twice", fix)
	case f["aof_last_write_status"] == "err":
		return check(view.Unhealthy, "the last write to the append-only file failed", "Check the server's disk and its log.")
	case f["appendfsync"] == "":
		return check(view.Unchecked, "the append-only file is on, but the server does not say how often it is synced", "Ask its host for appendfsync always.")
	case f["appendfsync"] != "always":
		return check(view.Doubtful, "with appendfsync "+f["appendfsync"]+", a power cut loses the latest writes and could let a call run twice", "Set appendfsync always.")
	case f["no-appendfsync-on-rewrite"] == "yes":
		return check(view.Doubtful, "writes are not synced while the server saves or rewrites", "Set no-appendfsync-on-rewrite no.")
	}
	return check(view.Healthy, "every write is synced to the append-only file", "")
}

func (f redisFacts) eviction() view.Check {
	fix := f.advise("Set maxmemory-policy noeviction.", "Set maxmemory-policy to noeviction in your host's console or parameter group.")
	check := about("Redis eviction")
	switch policy := f["maxmemory_policy"]; {
	case policy == "":
		return check(view.Unchecked, "the server does not say", fix)
	case policy == "noeviction":
		return check(view.Healthy, "no key is evicted", "")
	case f["maxmemory"] == "0":
		return check(view.Doubtful, policy+" would drop Assent's records if maxmemory were set", fix)
	default:
		return check(view.Unhealthy, policy+" drops Assent's records when memory is full", fix)
	}
}

func (f redisFacts) replication() view.Check {
	const why = " Writes then stop while no replica keeps up, so run two."
	fix := f.advise("Set min-replicas-to-write 1 and min-replicas-max-lag 10 on every node."+why,
		"If your host's console has min-replicas-to-write, set it to 1."+why)
	check := about("Redis replication")
	switch least := f["min-replicas-to-write"]; {
	case f["role"] == "slave":
		return check(view.Unhealthy, "this server is a replica", "Point redis.url at the primary, or set redis.sentinel.")
	case least == "":
		return check(view.Unchecked, "the server does not say whether it takes writes when cut off from its replicas", fix)
	case least == "0" || f["min-replicas-max-lag"] == "0": // either turns the guard off
		return check(view.Doubtful, "a primary that is cut off from its replicas goes on taking writes, which a failover then loses", fix)
	default:
		return check(view.Healthy, "min-replicas-to-write is "+least, "")
	}
}

func (d *doctor) checkReplicas(replicas []*record.Replica) {
	const subject = "Daemons"
	here := &record.Replica{Files: map[string]string{}}
	for _, agent := range d.catalog.Agents() {
		here.Files[agent.Name] = agent.Digest
	}
	if hosts := view.OutdatedHosts(replicas); len(hosts) > 0 {
		d.say("Daemon versions", view.Unhealthy, "an earlier release is running on "+text.List(hosts)+", and cannot work beside this one",
			"Stop it before you start this release. Once this one has written to Redis, that one can start no call, and no hold is released while it runs.")
	}
	running := fmt.Sprintf("%d running", len(replicas))
	among, withHere := view.DifferingFiles(replicas), view.DifferingFiles(append(replicas, here))
	switch {
	case len(replicas) == 0:
		d.say(subject, view.Healthy, "none is running yet; `assent serve` starts one", "")
	case len(among) > 0:
		d.say(subject, view.Unhealthy, running+", with different copies of "+text.List(among)+", and each judges by its own", "Give every replica the same agent files.")
	case len(withHere) > 0:
		d.say(subject, view.Doubtful, running+", and this folder's copy of "+text.List(withHere)+" differs", "Deploy this folder's files, or fetch the ones in use.")
	default:
		d.say(subject, view.Healthy, running+", with the same agent files as this folder", "")
	}
}

func (d *doctor) checkJobs(setAside []record.SetAside, now time.Time) {
	var recent []record.SetAside
	for _, job := range setAside {
		if now.Sub(job.At) < recently {
			recent = append(recent, job)
		}
	}
	if len(recent) == 0 {
		d.say("Jobs", view.Healthy, "none was set aside in the past week", "")
		return
	}
	last := recent[len(recent)-1]
	d.say("Jobs", view.Doubtful,
		fmt.Sprintf("%s kept failing in the past week; the last was %s %s: %s", text.Count(len(recent), "job"), last.Job.Kind, last.Job.ID, last.Why),
		"Read serve's log around "+last.At.UTC().Format(time.RFC3339)+". A job that was set aside is not tried again.")
}
