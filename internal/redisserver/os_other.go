//go:build !unix

package redisserver

import (
	"errors"
	"os"
	"os/exec"
)

func detach(*exec.Cmd) {}

func tryLock(string) (*os.File, error) {
	return nil, errors.New("a private server needs Linux or macOS; set redis.url")
}
