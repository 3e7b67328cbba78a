package loop

import (
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/redisserver"
	"github.com/assent-bot/assent/internal/testkit/redistest"
)

func TestWhereRedisRefusesWaitACallIsUnsentAndKeepsItsApproval(t *testing.T) {
	t.Parallel()
	master := redistest.Real(t)
	replica, err := redisserver.Start(t.Context(), redisserver.Options{
		Dir: t.TempDir(), Config: []string{"replicaof " + strings.Replace(master.Addr(), ":", " ", 1)},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer replica.Close()
	o := office{rig.New(t, rig.Options{RedisURL: master.URL()}), master.URL()}
	o.Agent("rules:\n  - {tool: office.write, when: {path: allowed.txt}, action: allow}")
	admin := o.redis()
	o.Must(admin.ConfigSet(o.Ctx, "repl-diskless-sync-delay", "0").Err())
	o.Until("the replica to be online", func() bool { return strings.Contains(admin.Info(o.Ctx, "replication").Val(), "state=online") })
	allowWait := func(sign string) *redis.Cmd { return admin.Do(o.Ctx, "ACL", "SETUSER", "default", sign+"wait") }
	o.Must(allowWait("-").Err())
	o.Serve()

	run := o.Start(rig.Step{write("allowed.txt"), write("approved.txt")})
	o.Tap(o.Card("approved.txt"), "approve")
	o.has(o.Showing("Your approval stands").Shown(), "not sent", "refuses WAIT")
	o.written()
	o.Must(allowWait("+").Err())
	o.told(run, "refuses WAIT", "wrote approved.txt")
	o.unwritten(run, "allowed.txt", record.Cancelled, "")
	o.written("approved.txt")
}
