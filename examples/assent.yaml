# Agents to copy from. Put your own email in place of you@example.com, here and in each of them.
# Copy .env.example to .env and fill it in; `assent doctor` then checks the rest.
admins: [you@example.com]
