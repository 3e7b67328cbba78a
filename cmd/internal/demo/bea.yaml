model: MODEL
prompt: >
  Read the inbox, and send one short reply to each message that is not yet answered, all in one step.
  The subject of a reply is "Re: " and the message's own. Then archive what you have dealt with.
  Leave a message in the inbox if the ask for its reply expired.
schedule: SCHEDULE
timezone: UTC
owners: [U0OWNER]
channel: C0APPROVALS
evidence: card
max_steps: 12
max_tokens: 100000

servers:
  mail: {url: "MAIL_URL"}

tools:
  mail.inbox: {title: read the inbox, reversibility: read, reach: private}
  mail.archive: {title: archive mail, reversibility: free, reach: private, objects: ids}
  mail.send:
    title: 'send "{args.subject}" to {args.to}'
    reversibility: irreversible
    reach: external

rules:
  - {tool: mail.send, action: ask}
