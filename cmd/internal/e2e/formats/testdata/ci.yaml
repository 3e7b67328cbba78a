# The agent of the stored outside session.
outside: true
owners: [U0OWNER]
channel: C0APPROVALS
token: not-a-real-token-of-ci
rules:
  - {tool: Read, action: allow}
