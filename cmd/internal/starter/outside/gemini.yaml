# "Approve for 24h" covers any change to that one file.
tools:
  write_file: {reversibility: costly, reach: private, may_vary: [content]}
  replace: {reversibility: costly, reach: private, may_vary: [instruction, old_string, new_string, allow_multiple]}
  "{read_file,read_many_files,list_directory,glob,grep_search,list_background_processes,read_background_output}": {reach: private}
  "{update_topic,write_todos,invoke_agent}": {reach: private}

# The first rule that matches decides, and a call that none matches asks. Rules that an admin accepts are added here.
rules:
  # These read any file that the client can.
  - {tool: "{read_file,read_many_files,list_directory,glob,grep_search,list_background_processes,read_background_output}", action: allow}
  # These only organise the work. A sub-agent's own calls come here too.
  - {tool: "{update_topic,write_todos,invoke_agent}", action: allow}
{{SHELL_RULES}}
