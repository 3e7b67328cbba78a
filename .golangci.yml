version: "2"

run:
  timeout: 30m
  build-tags: [real]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point one way: cmd, bot, the runner, the gate, then config and the store.
    depguard:
      rules:
        leaves:
          files: ["${base-path}/config/**", "${base-path}/internal/record/**", "${base-path}/internal/calendar/**", "${base-path}/internal/mask/**", "${base-path}/internal/text/**"]
          list-mode: lax
          allow: [github.com/assent-bot/assent/config$, github.com/assent-bot/assent/config/internal, github.com/assent-bot/assent/internal/calendar, github.com/assent-bot/assent/internal/text, github.com/assent-bot/assent/internal/testkit]
          deny:
            - {pkg: github.com/assent-bot/assent, desc: this package is a leaf}
        below-the-services:
          files: ["${base-path}/internal/**", "${base-path}/scheduler/**", "!$test"]
          deny:
            - {pkg: github.com/assent-bot/assent/bot, desc: imports point from the services down}
            - {pkg: github.com/assent-bot/assent/agents, desc: imports point from the services down}
            - {pkg: github.com/assent-bot/assent/grants, desc: imports point from the services down}
        below-the-gate:
          files: ["${base-path}/internal/store/**", "${base-path}/internal/view/**", "${base-path}/internal/rule/**", "${base-path}/internal/oauth/**", "${base-path}/scheduler/**", "!$test"]
          deny:
            - {pkg: github.com/assent-bot/assent/internal/gate, desc: imports point from the services down}
            - {pkg: github.com/assent-bot/assent/internal/runner, desc: imports point from the services down}
        gate:
          files: ["${base-path}/internal/gate/**", "${base-path}/internal/rule/**"]
          deny:
            - {pkg: github.com/assent-bot/assent/bot, desc: the gate knows nothing of Slack}
            - {pkg: github.com/slack-go, desc: the gate knows nothing of Slack}
            - {pkg: github.com/assent-bot/assent/internal/runner, desc: the gate knows nothing of models}
            - {pkg: github.com/assent-bot/assent/scheduler, desc: the gate knows nothing of schedules}
            - {pkg: github.com/modelcontextprotocol, desc: the gate knows nothing of MCP}
        runner:
          files: ["${base-path}/internal/runner/**", "${base-path}/internal/model/**", "${base-path}/internal/tools/**"]
          deny:
            - {pkg: github.com/assent-bot/assent/bot, desc: runs know nothing of Slack}
            - {pkg: github.com/slack-go, desc: runs know nothing of Slack}
            - {pkg: github.com/assent-bot/assent/scheduler, desc: the scheduler is handed the runner}
        pure:
          files: ["${base-path}/internal/rule/**", "${base-path}/bot/internal/cards/**"]
          deny:
            - {pkg: github.com/assent-bot/assent/internal/store, desc: this package does no I/O}
        redis:
          files: ["$all", "!$test", "!${base-path}/internal/store/**"]
          deny:
            - {pkg: github.com/redis/go-redis, desc: only the store talks to Redis}
        model-sdks:
          files: ["$all", "!$test"]
          deny:
            - {pkg: github.com/anthropics, desc: the makers' SDKs double the binary and are for tests only}
            - {pkg: github.com/openai, desc: the makers' SDKs double the binary and are for tests only}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
