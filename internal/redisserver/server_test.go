package redisserver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/internal/testkit/need"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv("JOIN_AND_DIE"); dir != "" {
		if _, err := Private(context.Background(), dir, slog.Default()); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	os.Exit(m.Run())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func clientOf(t *testing.T, server *Server) *redis.Client {
	t.Helper()
	options, err := redis.ParseURL(server.URL())
	check(t, err)
	client := redis.NewClient(options)
	t.Cleanup(func() { client.Close() })
	return client
}

func join(t *testing.T, dir string) *Server {
	t.Helper()
	need.Program(t, "redis-server", "valkey-server")
	server, err := Private(t.Context(), dir, slog.Default())
	check(t, err)
	t.Cleanup(func() { check(t, server.Close()) })
	return server
}

func start(t *testing.T, options Options) *Server {
	t.Helper()
	need.Program(t, "redis-server", "valkey-server")
	options.Dir = t.TempDir()
	server, err := Start(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { check(t, server.Close()) })
	return server
}

func pidOf(t *testing.T, server *Server) int {
	t.Helper()
	pid, err := strconv.Atoi(clientOf(t, server).InfoMap(t.Context(), "server").Item("Server", "process_id"))
	check(t, err)
	return pid
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := poll(ctx, func() (bool, error) { return holds(), nil }); err != nil {
		t.Fatalf("waiting until %s: %v", what, err)
	}
}

func write(t *testing.T, server *Server) {
	t.Helper()
	check(t, clientOf(t, server).Set(t.Context(), "key", "kept", 0).Err())
}

func wantKept(t *testing.T, server *Server) {
	t.Helper()
	if got, err := clientOf(t, server).Get(t.Context(), "key").Result(); got != "kept" {
		t.Fatalf("read %q, %v; want what was written", got, err)
	}
}

func TestAMissingServerComesWithTheInstallLine(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := Private(t.Context(), t.TempDir(), slog.Default())
	if !errors.Is(err, ErrNotInstalled) || !strings.Contains(err.Error(), "apt install redis-server") {
		t.Fatalf("got %v", err)
	}
}

func TestPrivateIsDurableAndClosedToOthers(t *testing.T) {
	dir := t.TempDir()
	server := join(t, dir)
	client := clientOf(t, server)
	for name, want := range map[string]string{"port": "0", "appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"} {
		if got := client.ConfigGet(t.Context(), name).Val()[name]; got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	info, err := os.Stat(filepath.Join(dir, "redis"))
	check(t, err)
	if info.Mode().Perm() != 0o700 {
		t.Errorf("the folder's mode is %v", info.Mode())
	}
	if group, _ := syscall.Getpgid(pidOf(t, server)); group == syscall.Getpgrp() {
		t.Error("the server would get this terminal's Ctrl-C")
	}
}

func TestAServerGetsNoSecrets(t *testing.T) {
	installed := need.Program(t, "redis-server", "valkey-server")
	bin, dir := t.TempDir(), t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\nenv > seen\nexec %q \"$@\"\n", installed)
	check(t, os.WriteFile(filepath.Join(bin, "redis-server"), []byte(script), 0o700))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("SLACK_BOT_TOKEN", "xoxb-secret")
	join(t, dir)
	seen, err := os.ReadFile(filepath.Join(dir, "redis", "seen"))
	check(t, err)
	if strings.Contains(string(seen), "xoxb-secret") {
		t.Fatal("the server was given the Slack token")
	}
}

func TestPrivateStopsWithItsLastUser(t *testing.T) {
	deep := filepath.Join(t.TempDir(), strings.Repeat("deep #1? 100%/", 12))
	first, second := join(t, deep), join(t, deep)
	pid := pidOf(t, first)
	write(t, first)
	check(t, first.Close())
	if got := pidOf(t, second); got != pid {
		t.Fatalf("the server changed from %d to %d while in use", pid, got)
	}
	check(t, second.Close())
	eventually(t, "the server is gone", func() bool { return syscall.Kill(pid, 0) != nil })
	wantKept(t, join(t, deep))
}

func TestUsersThatStartTogetherShareOneServer(t *testing.T) {
	need.Program(t, "redis-server", "valkey-server")
	dir := t.TempDir()
	servers, errs := make([]*Server, 6), make([]error, 6)
	var group sync.WaitGroup
	for i := range servers {
		group.Go(func() { servers[i], errs[i] = Private(t.Context(), dir, slog.Default()) })
	}
	group.Wait()
	check(t, errors.Join(errs...))
	pid := pidOf(t, servers[0])
	for _, server := range servers {
		if got := pidOf(t, server); got != pid {
			t.Errorf("found servers %d and %d", pid, got)
		}
	}
	for i, server := range servers {
		group.Go(func() { errs[i] = server.Close() })
	}
	group.Wait()
	check(t, errors.Join(errs...))
	eventually(t, "the server is gone", func() bool { return syscall.Kill(pid, 0) != nil })
}

func TestAServerLeftBehindIsJoinedAndRestartedWhenItDies(t *testing.T) {
	need.Program(t, "redis-server", "valkey-server")
	dir := t.TempDir()
	daemon := exec.Command(os.Args[0])
	daemon.Env = append(os.Environ(), "JOIN_AND_DIE="+dir)
	if output, err := daemon.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	left, err := os.ReadFile(filepath.Join(dir, "redis", "redis.pid"))
	check(t, err)

	server := join(t, dir)
	pid := pidOf(t, server)
	if strconv.Itoa(pid) != strings.TrimSpace(string(left)) {
		t.Fatalf("joined %d, want %s", pid, left)
	}
	write(t, server)
	check(t, syscall.Kill(pid, syscall.SIGKILL))
	eventually(t, "a server answers", func() bool { return server.at.ready(t.Context()) })
	if pidOf(t, server) == pid {
		t.Fatal("the killed server answered")
	}
	wantKept(t, server)
}

func TestASilentServerGetsNoRival(t *testing.T) {
	dir := t.TempDir()
	server := join(t, dir)
	pid := pidOf(t, server)
	check(t, syscall.Kill(pid, syscall.SIGSTOP))
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := Private(ctx, dir, slog.Default())
	check(t, syscall.Kill(pid, syscall.SIGCONT))
	if err == nil || pidOf(t, server) != pid {
		t.Fatalf("got %v, and server %d in place of %d", err, pidOf(t, server), pid)
	}
}

func TestAFailedStartQuotesTheLog(t *testing.T) {
	need.Program(t, "redis-server", "valkey-server")
	_, err := Start(t.Context(), Options{Dir: t.TempDir(), Args: []string{"--no-such-setting", "1"}})
	if err == nil || !strings.Contains(err.Error(), "no-such-setting") {
		t.Fatalf("got %v", err)
	}
}

func TestAWriteSurvivesKillAndRestart(t *testing.T) {
	server := start(t, Options{})
	write(t, server)
	server.Kill()
	if server.at.ready(t.Context()) {
		t.Fatal("the killed server answered")
	}
	check(t, server.Restart(t.Context()))
	wantKept(t, server)
	if server.PID() != pidOf(t, server) {
		t.Fatal("PID is not the running server's")
	}
}

func TestAReplicaAndASentinelFollowTheirMaster(t *testing.T) {
	master := start(t, Options{})
	hostPort := strings.Replace(master.Addr(), ":", " ", 1)
	replica := start(t, Options{Config: []string{"replicaof " + hostPort}})
	sentinel := start(t, Options{Sentinel: true, Config: []string{"sentinel monitor main " + hostPort + " 1"}})
	check(t, sentinel.Restart(t.Context()))

	client := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "main", SentinelAddrs: []string{sentinel.Addr()}})
	defer client.Close()
	check(t, client.Set(t.Context(), "key", "kept", 0).Err())
	reader := clientOf(t, replica)
	eventually(t, "the replica has the write", func() bool { return reader.Get(t.Context(), "key").Val() == "kept" })
}

func TestMemoryExpiresKeysAndNeedsItsPassword(t *testing.T) {
	server, err := Memory()
	check(t, err)
	defer server.Close()
	client := clientOf(t, server)
	check(t, client.Set(t.Context(), "key", "brief", 10*time.Millisecond).Err())
	eventually(t, "the key expires", func() bool { return errors.Is(client.Get(t.Context(), "key").Err(), redis.Nil) })
	stranger := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer stranger.Close()
	if err := stranger.Set(t.Context(), "key", "changed", 0).Err(); !redis.IsAuthError(err) {
		t.Fatalf("a stranger got %v", err)
	}
}
