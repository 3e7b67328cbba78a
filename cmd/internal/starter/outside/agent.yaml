# yaml-language-server: $schema=../agent.schema.json
#
# An agent that runs elsewhere. `assent connect {{NAME}} {{CLIENT}}` prints its client's settings.
# Changes to this file apply within seconds.

outside: true
token: {{TOKEN}}   # with it a client can ask and report, but never answer

# Who answers its asks: Slack member ids, emails or user groups.
owners: [{{OWNER}}]
{{CHANNEL_LINE}}

# MCP servers that Assent runs for the client, which then never has their credentials.
# servers:
#   crm: {url: "https://crm.example/mcp"}

