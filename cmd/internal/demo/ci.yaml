outside: true
owners: [U0OWNER]
channel: C0APPROVALS
token: TOKEN

rules:
  - {tool: Bash, when: {command: {runs: ["git push"]}}, action: always_ask}
  - {tool: Bash, when: {command: {runs: ["git status"]}}, action: allow}
