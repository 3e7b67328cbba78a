openapi: 3.1.0
info:
  title: Assent
  version: "1"
  description: |
    Ask Assent whether a tool may run, and start and follow runs. http.md explains the routes and gives their limits.
    A token opens one agent's routes. It can ask and report, and never answer an ask.
servers:
  - url: http://127.0.0.1:8642
security:
  - token: []
paths:
  /v1/agents/{agent}:
    parameters: [{$ref: "#/components/parameters/agent"}]
    get:
      operationId: getAgent
      summary: Check a connection
      responses:
        "200":
          description: The token is right, the agent's file loads and Redis answers.
          content: {application/json: {schema: {$ref: "#/components/schemas/Agent"}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/agents/{agent}/asks:
    parameters: [{$ref: "#/components/parameters/agent"}]
    post:
      operationId: ask
      summary: Ask whether a tool may run
      description: Run the tool only on the decision `allow`, and with the `args` that come with it. A yes is handed out once.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Ask"}}}
      responses:
        "200": {$ref: "#/components/responses/Decided"}
        "202": {$ref: "#/components/responses/Pending"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409":
          description: This session and id were used for another tool, arguments or folder.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/agents/{agent}/calls/{call}:
    parameters: [{$ref: "#/components/parameters/agent"}, {$ref: "#/components/parameters/call"}]
    delete:
      operationId: withdraw
      summary: Withdraw an ask
      responses:
        "200": {$ref: "#/components/responses/Decided"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409":
          description: Its yes has been handed out.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/agents/{agent}/calls/{call}/wait:
    parameters: [{$ref: "#/components/parameters/agent"}, {$ref: "#/components/parameters/call"}]
    post:
      operationId: wait
      summary: Pick up a pending ask by its call
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Wait"}}}
      responses:
        "200": {$ref: "#/components/responses/Decided"}
        "202": {$ref: "#/components/responses/Pending"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/agents/{agent}/calls/{call}/result:
    parameters: [{$ref: "#/components/parameters/agent"}, {$ref: "#/components/parameters/call"}]
    post:
      operationId: reportResult
      summary: Report what came of an allowed call
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Result"}}}
      responses: &recorded
        "200":
          description: The call's outcome. A second report changes nothing.
          content: {application/json: {schema: {$ref: "#/components/schemas/Recorded"}}}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409":
          description: No yes was handed out for the call, or its run has ended.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/agents/{agent}/sessions/{session}/result:
    parameters: [{$ref: "#/components/parameters/agent"}, {$ref: "#/components/parameters/session"}]
    post:
      operationId: reportSessionResult
      summary: Report a result without knowing its call
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/SessionResult"}}}
      responses: *recorded
  /v1/agents/{agent}/sessions/{session}/end:
    parameters: [{$ref: "#/components/parameters/agent"}, {$ref: "#/components/parameters/session"}]
    post:
      operationId: endSession
      summary: End a session's run
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/End"}}}
      responses:
        "200":
          description: Its open asks are withdrawn. Ending a session that has no live run is no error.
          content: {application/json: {schema: {$ref: "#/components/schemas/Ended"}}}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/agents/{agent}/runs:
    parameters: [{$ref: "#/components/parameters/agent"}]
    post:
      operationId: startRun
      summary: Start a run of an agent that Assent runs itself
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Start"}}}
      responses:
        "202":
          description: The run is queued.
          content: {application/json: {schema: {$ref: "#/components/schemas/Started"}}}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "409":
          description: The agent is paused, is at its `max_live_runs` or its day's `max_cost`, or is an outside agent.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/agents/{agent}/runs/{run}:
    parameters:
      - {$ref: "#/components/parameters/agent"}
      - {name: run, in: path, required: true, schema: {type: string}}
    get:
      operationId: getRun
      summary: See how a run stands
      responses:
        "200":
          description: The run.
          content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: The `token` in the agent's file.}
  parameters:
    agent: {name: agent, in: path, required: true, schema: {type: string}}
    call: {name: call, in: path, required: true, description: The `call` of an answer., schema: {type: string}}
    session: {name: session, in: path, required: true, description: "The `session` of the asks, percent-encoded.", schema: {type: string}}
  responses:
    Decided:
      description: The decision is `allow` or `deny`.
      content: {application/json: {schema: {$ref: "#/components/schemas/Answer"}}}
    Pending:
      description: The wait is over, or the replica is stopping. The ask is still open.
      content: {application/json: {schema: {$ref: "#/components/schemas/Answer"}}}
    Malformed:
      description: The body is not as described here.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unauthorized:
      description: The token is wrong, or there is no such agent.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    NotFound:
      description: This agent has no such call or run, or it is not an outside agent and so has no such route.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    TooLarge:
      description: The body or one of its fields is too large, or nests too deeply.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    TooMany:
      description: The agent has too many requests, runs or open asks.
      headers: &retry
        Retry-After: {description: Seconds., schema: {type: integer}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unavailable:
      description: Redis does not answer, the agent's file is broken, or the replica is stopping.
      headers: *retry
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Ask:
      type: object
      required: [tool]
      additionalProperties: false
      properties:
        tool: {type: string, minLength: 1, maxLength: 200, description: "The caller's own name for the tool, which rules match."}
        args: {type: [object, "null"], description: "Up to 256 KiB, nested 32 deep at most."}
        id: {type: string, maxLength: 200, description: "The caller's name for this call. Sending it again, with the same session, picks the same ask up."}
        session: {type: string, maxLength: 200, description: "Asks of one session are one run. Without one, the ask is a run of its own."}
        wait: {type: string, examples: [0s, 30s, 5m], description: "How long to wait for a decision. Without it, the request lasts until there is one."}
        folder: {type: string, maxLength: 4096, description: Where the call would run. The card shows it and a grant pins it.}
        client: {type: string, maxLength: 200, description: "Who asks, for the card."}
        notes_with_no: {type: boolean, description: "Keep owners' notes for a deny, where the model cannot be told them with an allow."}
        others:
          type: array
          maxItems: 100
          description: Later calls of the same step. Their cards go out now, and each is picked up by an ask with its id.
          items: {$ref: "#/components/schemas/Other"}
    Other:
      type: object
      required: [id, tool]
      additionalProperties: false
      properties:
        id: {type: string, minLength: 1}
        tool: {type: string}
        args: {type: [object, "null"]}
    Wait:
      type: object
      additionalProperties: false
      properties:
        wait: {type: string, description: As in an ask.}
    Answer:
      type: object
      required: [decision]
      properties:
        decision: {enum: [allow, deny, pending]}
        call: {type: string, description: Absent if the agent is paused or the run was stopped.}
        run: {type: string}
        args: {type: object, description: "With `allow`: the arguments to run."}
        edited: {type: boolean, description: An owner changed the arguments.}
        reason: {type: string, description: "With `deny`: worded for the model, with an owner's words whole."}
        notes: {type: array, items: {type: string}, description: "Owners' words for the model, each sent once in a session."}
    Result:
      type: object
      required: [ok]
      additionalProperties: false
      properties:
        ok: {type: boolean}
        text: {type: string, description: "Its first 16,000 characters are kept."}
    SessionResult:
      type: object
      required: [ok]
      additionalProperties: false
      properties:
        ok: {type: boolean}
        text: {type: string}
        id: {type: string, description: The id of the call's ask.}
        tool: {type: string, description: "Without an id, the tool and the arguments that ran name the call."}
        args: {type: [object, "null"]}
    Recorded:
      type: object
      required: [call, state]
      properties:
        call: {type: string}
        state: {enum: [done, failed]}
    End:
      type: object
      additionalProperties: false
      properties:
        report: {type: string, description: The owners get it as the run's closing message.}
    Ended:
      type: object
      properties:
        run: {type: string, description: Absent if the session had no live run.}
    Start:
      type: object
      additionalProperties: false
      properties:
        input: {type: string, description: Up to 64 KiB of text for the model.}
    Started:
      type: object
      required: [id]
      properties:
        id: {type: string}
    Run:
      type: object
      required: [id, agent, state, began, calls]
      properties:
        id: {type: string}
        agent: {type: string}
        state: {enum: [live, done, failed, stopped]}
        began: {type: string, format: date-time}
        ended: {type: string, format: date-time}
        calls: {type: integer}
        answer: {type: string, description: "Only if the agent's file says `share_answer: true`."}
        why: {type: string, description: "Why it failed, on the same condition."}
    Agent:
      type: object
      required: [name, outside, paused, ask_timeout_seconds, servers]
      properties:
        name: {type: string}
        outside: {type: boolean}
        paused: {type: boolean}
        ask_timeout_seconds: {type: integer}
        servers: {type: array, items: {type: string}, description: Those that the MCP route offers.}
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
