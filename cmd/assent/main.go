// Command assent runs LLM agents on schedules, and lets their owners supervise them from Slack.
package main

import (
	"os"

	"github.com/assent-bot/assent/cmd/internal/cli"
)

func main() { os.Exit(cli.Main()) }
