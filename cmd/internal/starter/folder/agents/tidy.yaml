# yaml-language-server: $schema=../agent.schema.json
#
# A first agent, which can touch only the folder named sample. Changes to this file apply within seconds.

model: {{MODEL}}
prompt: |
  Tidy the notes in your folder. Paths are relative to it; start by listing ".".
  Rename each note whose name does not say what is in it, and correct any spelling mistakes.
  Change nothing else.

# With no schedule it runs when you say `assent trigger tidy`, or /assent run tidy in Slack.
# schedule: "0 9 * * 1-5"
# timezone: Europe/Madrid

# Who answers its asks: Slack member ids, emails or user groups.
owners: [{{OWNER}}]
{{CHANNEL_LINE}}

review: required   # every ask says what the model saw, rejected and did not check
ask_budget: 5      # the most cards that one run may raise

# MCP servers. `assent tools tidy` lists what they offer, and what happens to each call.
servers:
  files:
    command: npx
    args: [-y, "@modelcontextprotocol/server-filesystem@2026.8.31", sample]
    only: [list_directory, read_text_file, move_file, edit_file]

# Facts about tools. They word the cards, and decide the calls that no rule matches.
tools:
  files.list_directory: {reversibility: read, reach: private}
  files.read_text_file: {reversibility: read, reach: private}
  files.move_file:
    title: "rename {args.source} to {args.destination}"
    reversibility: free
    reach: private
    undo: {tool: files.move_file, args: {source: "{args.destination}", destination: "{args.source}"}}
  files.edit_file:
    title: "edit {args.path}"
    reversibility: costly
    reach: private
    may_vary: [edits]   # "Approve for 24h" then covers any edit of that one file
    preview: {tool: files.edit_file, args: {path: "{args.path}", edits: "{args.edits}", dryRun: true}}

# The first rule that matches decides. Rules that an admin accepts are added here.
rules:
  - tool: files.move_file
    action: notify   # runs at once, and offers Revert
  - tool: files.edit_file
    action: ask      # waits for a yes, and shows the diff
