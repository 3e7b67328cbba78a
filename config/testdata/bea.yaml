# Every key of an agent file.
name: bea
model: anthropic/claude-sonnet-5-5
prompt: Sort my inbox and answer what needs an answer.
schedule: "0 8 * * 1-5"
timezone: Europe/Madrid
owners: [U0OWNER, ana@acme.example, "@support"]
channel: "#approvals"

ask_timeout: 45m
grant_ttl: 7d
propose_after: 0
ceiling: 20
review: off
ask_budget: 5
owner_hours: "Mon-Fri 08:00-18:00"
report: problems
catch_up: 2h
max_steps: 10
max_tokens: 9000
max_live_runs: 2
token: ${BEA_TOKEN}

servers:
  mail: {type: stdio, command: npx, args: [--port, 8080], env: {Mail_Token: "${BEA_TOKEN}"}, only: [search, send]}
  crm:
    url: https://crm.example/mcp
    headers: {Authorization: "Bearer ${BEA_TOKEN}"}
    timeout: 90s
    concurrency: 4
    trust_annotations: true

tools:
  mail.send:
    title: 'send "{args.subject}" to {preview.name}'
    reversibility: irreversible
    reach: external
    may_vary: []
    objects: to
    secret: [api_key]
    preview: {tool: mail.search, args: {to: "{args.to}", dryRun: true}}
  "crm.*":
    undo: {tool: crm.restore, args: {id: "{result.id}"}}

rules:
  # Searching is harmless.
  - {tool: mail.search, action: allow}
  - {tool: "mail.delete*", action: block, reason: never delete mail}
  - {tool: crm.refund, when: {amount: {min: 500, max: 1e4}}, action: always_ask}
  - {tool: mail.send, when: {to: {domain: acme.example}}, action: notify, hold: 60s}
  - tool: mail.send
    when:
      to: {in: ["ana@partner.example"]}
      file.path: {glob: ["a/**", "*.pdf"], matches: '^\w', present: true}
      subject: {any: true}
      draft: false
    other_args: forbid
    action: allow
    ceiling: 50
