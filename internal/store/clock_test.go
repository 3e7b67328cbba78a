package store

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func TestASlowReplyDoesNotSetTheClockBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c clock
		sent := time.Now()
		c.set(sent)
		time.Sleep(3 * time.Second)
		c.setFromScript(sent, strconv.FormatInt(sent.Unix(), 10), "0")
		if lag := time.Since(c.now()); lag != 0 {
			t.Errorf("the clock lags by %s", lag)
		}
		c.setFromScript(time.Now(), strconv.FormatInt(sent.Unix(), 10), "0") // as after a failover to a server that is behind
		if !c.now().Equal(sent) {
			t.Errorf("the clock leads Redis's by %s", c.now().Sub(sent))
		}
	})
}
