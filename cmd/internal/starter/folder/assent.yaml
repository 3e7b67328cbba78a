# Assent's settings. Tokens and keys go in .env, beside this file.

# Who may accept the rules that Assent proposes: Slack member ids, emails or user groups.
admins: [{{OWNER}}]

# How long a finished run keeps its calls, decisions and ledger, and how long its conversation and results.
retention: 400d
transcript_retention: 14d

# With no url, Assent runs a Redis of its own and keeps its data in .assent.
# redis:
#   url: redis://127.0.0.1:6379/0

# http:
#   listen: 127.0.0.1:8642

# anthropic, openai, gemini and ollama are built in. Others go here.
{{IF_LOCAL}}providers:
{{IF_LOCAL}}  local: {api: chat, base_url: "{{LOCAL_URL}}"}
