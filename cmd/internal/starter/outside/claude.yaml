# "Approve for 24h" covers any change to that one file, or any question about that one page.
tools:
  Write: {reversibility: costly, reach: private, may_vary: [content]}
  Edit: {reversibility: costly, reach: private, may_vary: [old_string, new_string, replace_all]}
  WebFetch: {reversibility: read, reach: external, may_vary: [prompt]}
  Agent: {reach: private}
  "{Read,Glob,Grep}": {reach: private}
  "{ToolSearch,TodoWrite,TaskCreate,TaskUpdate,TaskList,TaskGet,TaskOutput}": {reach: private}

# The first rule that matches decides, and a call that none matches asks. Rules that an admin accepts are added here.
rules:
  # These read any file that the client can.
  - {tool: "{Read,Glob,Grep}", action: allow}
  # These only organise the work. A sub-agent's own calls come here too.
  - {tool: "{ToolSearch,TodoWrite,TaskCreate,TaskUpdate,TaskList,TaskGet,TaskOutput}", action: allow}
  - {tool: Agent, when: {isolation: {present: false}}, other_args: allow, action: allow}
{{SHELL_RULES}}
