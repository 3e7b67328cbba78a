tools:
  "{view_image,update_plan,tool_search,get_goal,create_goal,update_goal,spawn_agent,wait_agent,close_agent}": {reach: private}

# The first rule that matches decides, and a call that none matches asks. Rules that an admin accepts are added here.
rules:
  # These only look or organise the work. A sub-agent's own calls come here too.
  - {tool: "{view_image,update_plan,tool_search,get_goal,create_goal,update_goal,spawn_agent,wait_agent,close_agent}", action: allow}
  - {tool: apply_patch, action: ask}
{{SHELL_RULES}}
