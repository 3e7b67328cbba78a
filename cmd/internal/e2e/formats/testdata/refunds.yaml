# The agent of the stored limits, agreements, memo and costs.
model: local/scripted
prompt: Refund what is due.
owners: [U0OWNER, U0SECOND]
backup: {after: 10m, to: [U0DEPUTY]}
channel: C0APPROVALS
max_live_runs: 5
memory: true
price: {input: 2, output: 10}
max_cost: {day: 5}
servers:
  office: {command: sh, args: [office.sh]}
rules:
  - {tool: office.search, action: allow}
  - {tool: office.refund, when: {amount: {min: 500}}, action: always_ask, approvals: 2}
  - {tool: office.refund, action: allow, limits: [{max: 1, by: order, per: 30d}, {sum: amount, max: 10000, per: 1d}]}
