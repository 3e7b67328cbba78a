# The first rule that matches decides, and a call that none matches asks. Rules that an admin accepts are added here.
# rules:
#   - {tool: crm.search, action: allow}
#   - {tool: "crm.delete*", action: block, reason: never delete a record}
