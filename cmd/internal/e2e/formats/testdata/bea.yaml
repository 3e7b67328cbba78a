# The agent of the stored runs. Its server's command is part of what they remember, so it names no machine's path.
model: local/scripted
prompt: Do the office work.
owners: [U0OWNER]
channel: C0APPROVALS
max_live_runs: 5
servers:
  office: {command: sh, args: [office.sh]}
tools:
  office.send: {reversibility: irreversible, reach: external, secret: [api_key]}
  office.move:
    reversibility: free
    reach: team
    undo: {tool: office.move, args: {source: "{args.destination}", destination: "{args.source}"}}
  office.get_event: {reversibility: read, reach: private}
  office.decline_event:
    preview: {tool: office.get_event, args: {id: "{args.id}"}}
rules:
  - {tool: office.search, action: allow}
  - {tool: office.fail, action: allow}
  - {tool: office.crash, action: allow}
  - {tool: office.env, action: block, reason: it shows too much}
