# yaml-language-server: $schema=../../docs/agent.schema.json
#
# Files the receipts in a folder every Friday. Moves can be reverted, and a change to the expense list shows its diff first.
# The folder needs an inbox folder and an expenses.csv with the columns date, seller and amount.

model: anthropic/claude-sonnet-5-5
prompt: |
  File the receipts that are in the folder inbox. Write every path relative to your folder, as in inbox/scan.txt.
  Read each one, and move it to filed/YEAR/DATE-SELLER with the extension that it has, making the folder first.
  Then add a line for each to expenses.csv, in one edit. Leave what you cannot read, and say so.
schedule: "0 17 * * 5"
timezone: America/New_York
owners: [you@example.com]
review: required
ask_budget: 3

servers:
  files:
    command: npx
    args: [-y, "@modelcontextprotocol/server-filesystem@2026.8.31", "${RECEIPTS_DIR}"]
    only: [list_directory, read_text_file, create_directory, move_file, edit_file]

tools:
  files.list_directory: {reversibility: read, reach: private}
  files.read_text_file: {reversibility: read, reach: private}
  files.create_directory: {reversibility: free, reach: private}
  files.move_file:
    title: "move {args.source} to {args.destination}"
    reversibility: free
    reach: private
    undo: {tool: files.move_file, args: {source: "{args.destination}", destination: "{args.source}"}}
  files.edit_file:
    title: "edit {args.path}"
    reversibility: costly
    reach: private
    may_vary: [edits]
    preview: {tool: files.edit_file, args: {path: "{args.path}", edits: "{args.edits}", dryRun: true}}

rules:
  - tool: files.move_file
    when: {source: {glob: "inbox/*"}, destination: {glob: "filed/**"}}
    action: notify
    ceiling: 50
  - tool: files.move_file
    action: ask
  - tool: files.edit_file
    when: {path: {glob: "{inbox,filed}/**"}}
    action: block
    reason: a receipt is a record, and is never edited
  - tool: files.edit_file
    action: ask
