package demo

import (
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/assent-bot/assent/internal/outside/wire"
)

const (
	coderName   = "ci"
	pushCommand = "git push origin main"
)

//go:embed ci.yaml
var coderTemplate string

// coder stands in for a coding agent that runs elsewhere. It asks over HTTP as a hook does, and runs nothing.
type coder struct {
	token     string
	listening chan struct{}
	url       string // set once listening is closed
	told      chan wire.Answer
}

func newCoder() *coder {
	return &coder{token: rand.Text(), listening: make(chan struct{}), told: make(chan wire.Answer, 1)}
}

func (c *coder) file() string { return strings.Replace(coderTemplate, "TOKEN", c.token, 1) }

func (c *coder) connect(address net.Addr) {
	c.url = "http://" + address.String() + "/v1/agents/" + coderName + "/asks"
	close(c.listening)
}

// work asks to run a command that a rule allows, and then one that needs an owner. It returns the answer to that.
func (c *coder) work(ctx context.Context) (answer wire.Answer, err error) {
	if err := wait(ctx, c.listening); err != nil {
		return answer, err
	}
	for _, command := range []string{"git status", pushCommand} {
		if answer, err = c.ask(ctx, command); err != nil {
			return answer, fmt.Errorf("asking to run %s: %w", command, err)
		}
	}
	c.told <- answer
	return answer, nil
}

func (c *coder) ask(ctx context.Context, command string) (answer wire.Answer, err error) {
	args, _ := json.Marshal(map[string]string{"command": command})
	body, _ := json.Marshal(wire.Ask{Tool: "Bash", Args: args, ID: command, Session: "nightly", Folder: "/srv/shop", Client: "a stand-in coding agent"})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return answer, fmt.Errorf("the daemon answered %s", response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	return answer, err
}

// heard words an answer as the agent gets it.
func heard(answer wire.Answer) string {
	if answer.Decision == wire.Allow {
		return "allow, with " + string(answer.Args)
	}
	return string(answer.Decision) + ": " + answer.Reason
}
