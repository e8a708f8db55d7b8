openapi: 3.0.3
info:
  title: seqd
  version: v1
  description: |
    Strictly increasing 64-bit IDs for each key, and global IDs. Any node answers any key.

    Replies carry 64-bit values as strings, and always have every field. Requests may give such a value
    as a number too. An unknown field is an error. A request has at most 16 MiB. The routes of Leaf and
    tinyid keep those services' forms instead.

    A call for many keys is not atomic: a key that has no answer gets a zero value and an entry in
    `failures`, the other keys succeed, and the status is 200.
security:
  - token: []
  - {}
servers:
  - url: /
paths:
  /v1/next:
    post:
      operationId: next
      summary: Take consecutive IDs for one key
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NextRequest"}
            example: {key: "u:1", count: "1"}
      responses:
        "200":
          description: The first of the IDs.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/NextResponse"}
        default: {$ref: "#/components/responses/Error"}
  /v1/next-batch:
    post:
      operationId: nextBatch
      summary: Take one ID for each of many keys
      description: A key that repeats gets increasing IDs.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NextBatchRequest"}
            example: {keys: ["u:1", "u:2"], hold_ms: 5000, idempotency_key: message-17}
      responses:
        "200":
          description: An ID or a failure for each key.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/NextBatchResponse"}
        default: {$ref: "#/components/responses/Error"}
  /v1/sync:
    post:
      operationId: sync
      summary: Compare readers' cursors with their keys' highest IDs
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/SyncRequest"}
            example: {keys: ["u:1"], cursors: ["7"]}
      responses:
        "200":
          description: A result for each key.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SyncResponse"}
        default: {$ref: "#/components/responses/Error"}
  /v1/commit:
    post:
      operationId: commit
      summary: Commit or abort held IDs
      description: |
        A key fails with `ABORTED` if its hold expired, was lost in a crash, or ended the other way. The
        writer then takes a new ID and renumbers the stored message. Until a hold's expiry time,
        repeating its commit gives the same answer.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/CommitRequest"}
            example: {keys: ["u:1"], ids: ["9"], abort: false}
      responses:
        "200":
          description: Every key succeeded, except those in `failures`.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/CommitResponse"}
        default: {$ref: "#/components/responses/Error"}
  /v1/advance:
    post:
      operationId: advance
      summary: Raise keys to at least the given IDs
      description: It never lowers a key. It is for operators, because at its next crash a key's whole group jumps that high.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/AdvanceRequest"}
            example: {keys: ["u:1"], ids: ["500"]}
      responses:
        "200":
          description: Every key succeeded, except those in `failures`.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AdvanceResponse"}
        default: {$ref: "#/components/responses/Error"}
  /v1/generate:
    post:
      operationId: generate
      summary: Take global IDs
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/GenerateRequest"}
            example: {name: default, count: "2"}
      responses:
        "200":
          description: The IDs.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/GenerateResponse"}
        default: {$ref: "#/components/responses/Error"}
  /v1/decode:
    post:
      operationId: decode
      summary: Split a global ID into its fields
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/DecodeRequest"}
            example: {id: "1541815603606036480", preset: twitter}
      responses:
        "200":
          description: The fields.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/DecodeResponse"}
        default: {$ref: "#/components/responses/Error"}
  /v1/generators:
    get:
      operationId: listGenerators
      summary: Describe the generators in this node's config file
      responses:
        "200":
          description: How each stands on this node.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ListGeneratorsResponse"}
        default: {$ref: "#/components/responses/Error"}
  /v1/generators/advance:
    post:
      operationId: advanceGenerator
      summary: Make a segment's later IDs exceed the given one
      description: It never lowers a segment, so it is safe to repeat.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/AdvanceGeneratorRequest"}
            example: {name: invoices, id: "5000000"}
      responses:
        "200":
          description: Every node is past the ID.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AdvanceGeneratorResponse"}
        default: {$ref: "#/components/responses/Error"}
  /v1/status:
    get:
      operationId: status
      summary: Describe the cluster as this node sees it
      description: It answers from memory, so it works while the store is down.
      responses:
        "200":
          description: This node's view.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/StatusResponse"}
        default: {$ref: "#/components/responses/Error"}
  /v1/events:
    get:
      operationId: events
      summary: List what the whole cluster has been through
      description: It works while the store is down.
      responses:
        "200":
          description: The record.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/EventsResponse"}
        default: {$ref: "#/components/responses/Error"}
  /v1/explain:
    post:
      operationId: explain
      summary: Say where a key stands, and which events made it jump
      description: It takes no ID.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ExplainRequest"}
            example: {key: "u:42"}
      responses:
        "200":
          description: What the record says of the key.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ExplainResponse"}
        default: {$ref: "#/components/responses/Error"}
  /api/segment/get/{name}:
    parameters:
      - {$ref: "#/components/parameters/LeafName"}
    get:
      operationId: leafSegment
      summary: Take a segment's ID, as from Leaf
      description: An error has status 500.
      responses:
        "200": {$ref: "#/components/responses/LeafID"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: leafSegmentByPost
      summary: Take a segment's ID, as from Leaf
      responses:
        "200": {$ref: "#/components/responses/LeafID"}
        default: {$ref: "#/components/responses/Error"}
  /api/snowflake/get/{name}:
    parameters:
      - {$ref: "#/components/parameters/LeafName"}
    get:
      operationId: leafSnowflake
      summary: Take a snowflake ID, as from Leaf
      description: "The name is ignored: the ID comes from the generator that has `leaf: true`. An error has status 500."
      responses:
        "200": {$ref: "#/components/responses/LeafID"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: leafSnowflakeByPost
      summary: Take a snowflake ID, as from Leaf
      responses:
        "200": {$ref: "#/components/responses/LeafID"}
        default: {$ref: "#/components/responses/Error"}
  /decodeSnowflakeId:
    parameters:
      - {$ref: "#/components/parameters/SnowflakeID"}
    get:
      operationId: leafDecode
      summary: Decode a snowflake ID, as Leaf does
      responses:
        "200": {$ref: "#/components/responses/LeafFields"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: leafDecodeByPost
      summary: Decode a snowflake ID, as Leaf does
      responses:
        "200": {$ref: "#/components/responses/LeafFields"}
        default: {$ref: "#/components/responses/Error"}
  /tinyid/id/nextId:
    parameters:
      - {$ref: "#/components/parameters/BizType"}
      - {$ref: "#/components/parameters/TinyidToken"}
      - {$ref: "#/components/parameters/BatchSize"}
    get:
      operationId: tinyidNext
      summary: Take a segment's IDs, as from tinyid
      responses:
        "200": {$ref: "#/components/responses/TinyidIDs"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: tinyidNextByPost
      summary: Take a segment's IDs, as from tinyid
      responses:
        "200": {$ref: "#/components/responses/TinyidIDs"}
        default: {$ref: "#/components/responses/Error"}
  /tinyid/id/nextIdSimple:
    parameters:
      - {$ref: "#/components/parameters/BizType"}
      - {$ref: "#/components/parameters/TinyidToken"}
      - {$ref: "#/components/parameters/BatchSize"}
    get:
      operationId: tinyidNextSimple
      summary: Take a segment's IDs, joined by commas
      responses:
        "200": {$ref: "#/components/responses/TinyidSimple"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: tinyidNextSimpleByPost
      summary: Take a segment's IDs, joined by commas
      responses:
        "200": {$ref: "#/components/responses/TinyidSimple"}
        default: {$ref: "#/components/responses/Error"}
  /tinyid/id/nextSegmentId:
    parameters:
      - {$ref: "#/components/parameters/BizType"}
      - {$ref: "#/components/parameters/TinyidToken"}
    get:
      operationId: tinyidRange
      summary: Take a range of a segment's IDs, as from tinyid
      responses:
        "200": {$ref: "#/components/responses/TinyidRange"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: tinyidRangeByPost
      summary: Take a range of a segment's IDs, as from tinyid
      responses:
        "200": {$ref: "#/components/responses/TinyidRange"}
        default: {$ref: "#/components/responses/Error"}
  /tinyid/id/nextSegmentIdSimple:
    parameters:
      - {$ref: "#/components/parameters/BizType"}
      - {$ref: "#/components/parameters/TinyidToken"}
    get:
      operationId: tinyidRangeSimple
      summary: Take a range, as currentId,loadingId,maxId,delta,remainder
      responses:
        "200": {$ref: "#/components/responses/TinyidSimple"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: tinyidRangeSimpleByPost
      summary: Take a range, as currentId,loadingId,maxId,delta,remainder
      responses:
        "200": {$ref: "#/components/responses/TinyidSimple"}
        default: {$ref: "#/components/responses/Error"}
  /healthz:
    get:
      operationId: healthz
      summary: Check that the process is alive
      description: It never depends on the store.
      responses:
        "200": {$ref: "#/components/responses/OK"}
  /readyz:
    get:
      operationId: readyz
      summary: Check that the node should get traffic
      description: It is 200 from when the node can first answer every key until it drains, whatever the store and other nodes do.
      responses:
        "200": {$ref: "#/components/responses/OK"}
        "503": {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      operationId: metrics
      summary: Get the metrics, for Prometheus
      responses:
        "200":
          description: The metrics, in Prometheus's text format.
          content:
            text/plain: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /:
    get:
      operationId: page
      summary: Get the status page
      responses:
        "200":
          description: The page, which needs no token.
          content:
            text/html: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /static/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
    get:
      operationId: pageFile
      summary: Get a file of the status page
      responses:
        "200":
          description: The file, which needs no token.
          content:
            text/html: {schema: {type: string}}
            text/css: {schema: {type: string}}
            text/javascript: {schema: {type: string}}
            image/svg+xml: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /page/live:
    get:
      operationId: pageLive
      summary: Get the counts that the status page draws
      responses:
        "200":
          description: Its form is the page's own, and may change in any release.
          content:
            application/json: {schema: {type: object}}
        default: {$ref: "#/components/responses/Error"}
  /page/locate:
    post:
      operationId: pageLocate
      summary: Find one key's group and owner, for the status page
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/SyncRequest"}
            example: {keys: ["u:1"]}
      responses:
        "200":
          description: Its form is the page's own, and may change in any release.
          content:
            application/json: {schema: {type: object}}
        default: {$ref: "#/components/responses/Error"}
  /debug/pprof/:
    get:
      operationId: profiles
      summary: List the Go profiles
      responses:
        "200":
          description: The list. It needs `--pprof` and an admin token.
          content:
            text/html: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /debug/pprof/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
    get:
      operationId: profile
      summary: Get a Go profile
      responses:
        "200":
          description: The profile. It needs `--pprof` and an admin token.
          content:
            application/octet-stream: {schema: {type: string}}
            text/plain: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /openapi.yaml:
    get:
      operationId: openapi
      summary: Get this description
      responses:
        "200":
          description: This description.
          content:
            application/yaml:
              schema: {type: object}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "Needed on a node that has tokens, except for the health checks. None or an unknown one gets 401, and too weak a one 403."}
  parameters:
    LeafName: {name: name, in: path, required: true, schema: {type: string}}
    SnowflakeID: {name: snowflakeId, in: query, required: true, schema: {type: string}}
    BizType: {name: bizType, in: query, required: true, schema: {type: string}, description: A segment's name. A POST may put any parameter in a form body.}
    TinyidToken: {name: token, in: query, schema: {type: string}}
    BatchSize: {name: batchSize, in: query, schema: {type: integer, default: 1}, description: "More than 100,000 is cut to that, and less than 1 takes none."}
  responses:
    LeafID:
      description: The ID in decimal, with no newline. Its `Content-Type` follows `Accept`.
      content:
        text/plain:
          schema: {$ref: "#/components/schemas/Int64"}
    LeafFields:
      description: The fields, or for a bad ID only `errorMsg`.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            properties:
              timestamp: {type: string, description: "Unix milliseconds, then the time in the node's zone.", example: "1567733700834(2019-09-06 09:35:00.834)"}
              sequenceId: {$ref: "#/components/schemas/Int64"}
              workerId: {$ref: "#/components/schemas/Int64"}
              datacenterId: {type: string, pattern: "^[0-9]+$", description: Only if the layout has that field.}
              errorMsg: {type: string}
    TinyidIDs:
      description: The IDs, or an error.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [data, code, message]
            properties:
              data: {type: array, nullable: true, items: {type: integer, format: int64}}
              code: {$ref: "#/components/schemas/TinyidCode"}
              message: {type: string}
    TinyidRange:
      description: The IDs above `currentId` and up to `maxId` that leave `remainder` when divided by `delta`, or an error.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [data, code, message]
            properties:
              data:
                type: object
                nullable: true
                additionalProperties: false
                required: [currentId, loadingId, maxId, delta, remainder]
                properties:
                  currentId: {type: integer, format: int64}
                  loadingId: {type: integer, format: int64, description: The ID at which to fetch the next range.}
                  maxId: {type: integer, format: int64}
                  delta: {type: integer}
                  remainder: {type: integer}
              code: {$ref: "#/components/schemas/TinyidCode"}
              message: {type: string}
    TinyidSimple:
      description: Numbers joined by commas, or nothing after an error. Its `Content-Type` follows `Accept`.
      headers:
        Seqd-Error: {description: "The cause of an error, in quotes.", schema: {type: string}}
      content:
        text/plain:
          schema: {type: string, pattern: "^([0-9]+(,[0-9]+)*)?$"}
    OK:
      description: The check passed.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [status]
            properties:
              status: {type: string, enum: [ok]}
    Error:
      description: |
        | status | code | when |
        |---|---|---|
        | 400 | `INVALID_ARGUMENT` | bad input |
        | 403 | `PERMISSION_DENIED` | the request came from a web page, or to a foreign host name on loopback |
        | 404 | `NOT_FOUND` | no such route or generator |
        | 405 | `UNIMPLEMENTED` | wrong method |
        | 409 | `FAILED_PRECONDITION` | a generator refuses until an operator acts |
        | 413 | `RESOURCE_EXHAUSTED` | too many bytes, keys or IDs in one request |
        | 429 | `RESOURCE_EXHAUSTED` | too many open holds or waiting calls; retry later |
        | 503 | `UNAVAILABLE` | no owner yet, or the store is unreachable; safe to retry |
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
  schemas:
    Int64:
      description: A 64-bit integer in decimal.
      type: string
      pattern: "^[0-9]+$"
    Key:
      description: 1 to 512 bytes of UTF-8, opaque and case-sensitive.
      type: string
      minLength: 1
      maxLength: 512
    Keys:
      type: array
      maxItems: 100000
      items: {$ref: "#/components/schemas/Key"}
    KeyHashes:
      description: In place of `keys`, the unsigned XXH64 of each, with seed 0.
      type: array
      maxItems: 100000
      items: {$ref: "#/components/schemas/Int64"}
    HoldMs:
      description: Hold each ID for this long. The key's `settled` stays below it until it is committed, is aborted or expires.
      type: integer
      minimum: 0
      maximum: 60000
    IdempotencyKey:
      description: It needs `hold_ms`. Until the hold's expiry time, the same call with the same `idempotency_key` gets the same IDs.
      type: string
      maxLength: 512
    Error:
      type: object
      additionalProperties: false
      required: [code, message]
      properties:
        code: {type: string, description: The name of a gRPC status code.}
        message: {type: string}
    Failure:
      description: Why one key has no answer.
      type: object
      additionalProperties: false
      required: [index, code, message]
      properties:
        index: {type: integer, description: The key's position in the request.}
        code: {type: string, description: "The name of a gRPC status code. `UNAVAILABLE` is safe to retry."}
        message: {type: string}
    Failures:
      type: array
      items: {$ref: "#/components/schemas/Failure"}
    NextRequest:
      type: object
      additionalProperties: false
      properties:
        key: {$ref: "#/components/schemas/Key"}
        count:
          description: How many IDs to take, at most 100,000. Zero or none means one.
          oneOf:
            - {type: integer, minimum: 0, maximum: 100000}
            - {$ref: "#/components/schemas/Int64"}
        hold_ms: {$ref: "#/components/schemas/HoldMs"}
        idempotency_key: {$ref: "#/components/schemas/IdempotencyKey"}
        key_hash: {type: string, pattern: "^[0-9]+$", description: "In place of `key`, its unsigned XXH64 with seed 0."}
    NextResponse:
      type: object
      additionalProperties: false
      required: [id, count, jumped]
      properties:
        id: {$ref: "#/components/schemas/Int64"}
        count: {type: integer}
        jumped: {type: boolean, description: "The ID before `id` may never have been issued."}
    NextBatchRequest:
      type: object
      additionalProperties: false
      properties:
        keys: {$ref: "#/components/schemas/Keys"}
        key_hashes: {$ref: "#/components/schemas/KeyHashes"}
        hold_ms: {$ref: "#/components/schemas/HoldMs"}
        idempotency_key: {$ref: "#/components/schemas/IdempotencyKey"}
    NextBatchResponse:
      type: object
      additionalProperties: false
      required: [ids, jumped, failures]
      properties:
        ids:
          description: One ID for each key, or 0 for a key in `failures`.
          type: array
          items: {$ref: "#/components/schemas/Int64"}
        jumped:
          description: The positions of IDs whose predecessor may never have been issued.
          type: array
          items: {type: integer}
        failures: {$ref: "#/components/schemas/Failures"}
    SyncRequest:
      type: object
      additionalProperties: false
      properties:
        keys: {$ref: "#/components/schemas/Keys"}
        key_hashes: {$ref: "#/components/schemas/KeyHashes"}
        cursors:
          description: For each key, the ID up to which the reader has everything. None means 0 for every key.
          type: array
          items: {$ref: "#/components/schemas/Int64"}
        wait_ms:
          description: While every key is `STATE_CURRENT`, wait for up to this long.
          type: integer
          minimum: 0
          maximum: 60000
    SyncResult:
      description: The reader fetches the IDs above its cursor up to `settled`, and then moves its cursor there.
      type: object
      additionalProperties: false
      required: [state, max, settled, exact]
      properties:
        state:
          description: |
            - `STATE_CURRENT`: the cursor is at or above `settled`.
            - `STATE_BEHIND`: it is below `settled`, and `max` is exact.
            - `STATE_UNKNOWN`: it is below `settled`, and `max` is only a bound, so there may be nothing to fetch.
            - `STATE_AHEAD`: it is above `max`, so it did not come from here.
            - `STATE_UNSPECIFIED`: the key is in `failures`.
          type: string
          enum: [STATE_UNSPECIFIED, STATE_CURRENT, STATE_BEHIND, STATE_UNKNOWN, STATE_AHEAD]
        max: {$ref: "#/components/schemas/Int64"}
        settled: {$ref: "#/components/schemas/Int64"}
        exact: {type: boolean, description: "False after a jump, until the key's next ID: `max` may then never have been issued."}
    SyncResponse:
      type: object
      additionalProperties: false
      required: [results, failures]
      properties:
        results:
          type: array
          items: {$ref: "#/components/schemas/SyncResult"}
        failures: {$ref: "#/components/schemas/Failures"}
    CommitRequest:
      type: object
      additionalProperties: false
      properties:
        keys: {$ref: "#/components/schemas/Keys"}
        key_hashes: {$ref: "#/components/schemas/KeyHashes"}
        ids:
          description: For each key, the held ID.
          type: array
          items: {$ref: "#/components/schemas/Int64"}
        abort: {type: boolean, description: The IDs will have no message.}
    CommitResponse:
      type: object
      additionalProperties: false
      required: [failures]
      properties:
        failures: {$ref: "#/components/schemas/Failures"}
    AdvanceRequest:
      type: object
      additionalProperties: false
      properties:
        keys: {$ref: "#/components/schemas/Keys"}
        key_hashes: {$ref: "#/components/schemas/KeyHashes"}
        ids:
          description: For each key, the ID that its next one must exceed.
          type: array
          items: {$ref: "#/components/schemas/Int64"}
    AdvanceResponse:
      type: object
      additionalProperties: false
      required: [failures]
      properties:
        failures: {$ref: "#/components/schemas/Failures"}
    GenerateRequest:
      type: object
      additionalProperties: false
      properties:
        name: {type: string, description: None means `default`.}
        count:
          description: How many IDs to take, at most 100,000. Zero or none means one.
          oneOf:
            - {type: integer, minimum: 0, maximum: 100000}
            - {$ref: "#/components/schemas/Int64"}
        shard:
          description: A layout with a shard field needs this or `shard_key`.
          oneOf:
            - {type: integer, minimum: 0}
            - {$ref: "#/components/schemas/Int64"}
        shard_key: {type: string, maxLength: 512, description: "It stands for the shard XXH64(key) % shards."}
    GenerateResponse:
      description: One of `ids` and `uuids` is filled.
      type: object
      additionalProperties: false
      required: [ids, uuids, fallback, ordered]
      properties:
        ids:
          description: Positive, and often above 2^53.
          type: array
          items: {$ref: "#/components/schemas/Int64"}
        uuids:
          type: array
          items: {type: string}
        fallback: {type: boolean, description: "The generator makes numbers, but fell back on UUIDs, on a clock fault or over the rate limit."}
        ordered: {type: boolean, description: "The IDs are an ordered generator's. They keep their order only if used at once."}
    DecodeRequest:
      type: object
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/Int64"}
        name: {type: string, description: "The generator that made the ID. With neither this nor `preset`, it is `default`."}
        preset: {type: string, description: "A well-known layout, such as `twitter`."}
    DecodeResponse:
      description: A field that the layout lacks is 0. A segment has only `plain_id`.
      type: object
      additionalProperties: false
      required: [unix_ms, worker, shard, sequence, time, plain_id, layout, datacenter]
      properties:
        unix_ms: {type: string, pattern: "^[0-9]+$", description: "The start of the ID's tick."}
        worker: {$ref: "#/components/schemas/Int64"}
        shard: {$ref: "#/components/schemas/Int64"}
        sequence: {$ref: "#/components/schemas/Int64"}
        time: {type: string, description: The same instant in RFC 3339.}
        plain_id: {type: string, pattern: "^[0-9]+$", description: "The ID before an opaque generator permuted it, and otherwise the ID itself."}
        layout: {type: string, description: "The fields, high bits first."}
        datacenter: {$ref: "#/components/schemas/Int64"}
    ListGeneratorsResponse:
      type: object
      additionalProperties: false
      required: [generators]
      properties:
        generators:
          type: array
          items: {$ref: "#/components/schemas/Generator"}
    Generator:
      description: How one generator stands on the answering node. Fields of another kind are empty or 0.
      type: object
      additionalProperties: false
      required: [name, kind, opaque, problem, warning, layout, epoch, unit_us, expires, ids_per_second, worker, open_shards, next_id, stock, max_id, issued, clock_steps]
      properties:
        name: {type: string}
        kind: {type: string, enum: [snowflake, ordered, segment, uuid]}
        opaque: {type: boolean}
        problem: {type: string, description: "Why it refuses calls, if it does."}
        warning: {type: string, description: "What will make it refuse, if that is near."}
        layout: {type: string}
        epoch: {type: string, description: In RFC 3339.}
        unit_us: {$ref: "#/components/schemas/Int64"}
        expires: {type: string, description: In RFC 3339.}
        ids_per_second: {type: string, pattern: "^[0-9]+$", description: "What one worker, or one ordered shard, can make."}
        worker: {type: string, pattern: "^-?[0-9]+$", description: "The worker ID that this node holds, or -1."}
        open_shards: {type: integer, description: The ordered shards that this node holds.}
        next_id: {type: string, pattern: "^[0-9]+$", description: "The next ID in this node's stock of a segment, or 0."}
        stock: {$ref: "#/components/schemas/Int64"}
        max_id: {$ref: "#/components/schemas/Int64"}
        issued: {type: string, pattern: "^[0-9]+$", description: "Counted on this node since the generator was configured."}
        clock_steps: {$ref: "#/components/schemas/Int64"}
    AdvanceGeneratorRequest:
      type: object
      additionalProperties: false
      properties:
        name: {type: string}
        id: {$ref: "#/components/schemas/Int64"}
    AdvanceGeneratorResponse:
      type: object
      additionalProperties: false
    EventsResponse:
      type: object
      additionalProperties: false
      required: [events, notes]
      properties:
        events:
          type: array
          description: The newest comes first.
          items: {$ref: "#/components/schemas/Event"}
        notes:
          type: array
          description: What the list may lack.
          items: {type: string}
    Event:
      type: object
      additionalProperties: false
      required: [kind, time_ms, end_ms, summary, node, address, groups, group_count, jump, to_min, to_max, count]
      properties:
        kind: {type: string, description: "`joined`, `left`, `lost`, `takeover`, `standby-takeover`, `failed-handoff`, `counters-missing`, `outage`, `repair`, `recovery`, `eviction`, `advance` or `move`. A later release may add others."}
        time_ms: {type: string, pattern: "^[0-9]+$", description: The Unix time at which it began.}
        end_ms: {type: string, pattern: "^[0-9]+$", description: The Unix time at which it ended.}
        summary: {type: string, description: "What happened, in plain words."}
        node: {type: string, description: "The identity of the node that it happened to, if any. For a takeover, that is the last owner."}
        address: {type: string, description: That node's address.}
        groups: {type: string, description: "The groups concerned, as in `1,4-7`."}
        group_count: {type: integer}
        jump: {type: boolean, description: Whether keys jumped.}
        to_min: {type: string, pattern: "^[0-9]+$", description: The lowest ID that they jumped to.}
        to_max: {type: string, pattern: "^[0-9]+$", description: The highest.}
        count: {type: string, pattern: "^[0-9]+$", description: "How many evictions, advances or outages it stands for. Otherwise 1."}
    ExplainRequest:
      type: object
      additionalProperties: false
      properties:
        key: {$ref: "#/components/schemas/Key"}
        key_hash: {type: string, pattern: "^[0-9]+$", description: "In place of a key that is not UTF-8, its unsigned XXH64 with seed 0."}
    ExplainResponse:
      type: object
      additionalProperties: false
      required: [quoted_key, group, owner, standby, max, exact, problem, summary, causes, complete, notes]
      properties:
        quoted_key: {type: string, description: "The key in double quotes, with whatever is invisible escaped."}
        group: {type: integer}
        owner: {type: string, description: "The address of the group's owner, or empty."}
        standby: {type: string, description: "The address of its standby, or empty."}
        max: {$ref: "#/components/schemas/Int64"}
        exact: {type: boolean, description: "False after a jump, until the key's next ID."}
        problem: {type: string, description: "Why the owner gave no answer, if so. `max` and `exact` then mean nothing."}
        summary: {type: string, description: "The verdict, in plain words."}
        causes:
          type: array
          description: The events that made the key jump, the latest first.
          items: {$ref: "#/components/schemas/Cause"}
        complete: {type: boolean, description: False if the key may have made a jump that is not among them. `notes` then says why.}
        notes:
          type: array
          items: {type: string}
    Cause:
      type: object
      additionalProperties: false
      required: [event, effect, to, certain]
      properties:
        event: {$ref: "#/components/schemas/Event"}
        effect: {type: string, description: "What it did to the key, in plain words."}
        to: {type: string, pattern: "^[0-9]+$", description: "The ID that it moved the key to, or zero if that was not recorded."}
        certain: {type: boolean, description: "False for an advance of too many keys to list, which this one may or may not have been among."}
    TinyidCode:
      description: 200 is success, 5 a bad token and 6 any other error.
      type: integer
      enum: [200, 5, 6]
    StatusResponse:
      type: object
      additionalProperties: false
      required: [version, address, ready, problem, era, floor, groups, unowned_groups, nodes, store, keys, counter_bytes, open_holds, clock_ahead_ms, standby, unprotected_groups, standby_bytes, recovery_floor, recovery_left_ms]
      properties:
        version: {type: string, description: The release of this node.}
        address: {type: string, description: The gRPC address that this node advertises.}
        ready: {type: boolean, description: As /readyz.}
        problem: {type: string, description: Why the node is not serving. Empty while it serves.}
        era: {type: string}
        floor: {$ref: "#/components/schemas/Int64"}
        groups: {type: integer}
        unowned_groups: {type: integer, description: Groups that no live node owns.}
        nodes:
          type: array
          items: {$ref: "#/components/schemas/NodeStatus"}
        store: {$ref: "#/components/schemas/StoreStatus"}
        keys: {$ref: "#/components/schemas/Int64"}
        counter_bytes: {$ref: "#/components/schemas/Int64"}
        open_holds: {$ref: "#/components/schemas/Int64"}
        clock_ahead_ms: {type: string, pattern: "^-?[0-9]+$", description: "How far this node's clock is ahead of the median of the nodes' clocks and the store's."}
        standby: {type: boolean, description: Whether any node runs with --standby.}
        unprotected_groups: {type: integer, description: "If so, the cluster's groups that have no standby, or have yet to move to their node."}
        standby_bytes: {$ref: "#/components/schemas/Int64"}
        recovery_floor: {type: string, pattern: "^[0-9]+$", description: "During a recovery, about the ID above which every key and segment will resume. Otherwise 0."}
        recovery_left_ms: {type: string, pattern: "^[0-9]+$", description: "About how long that will take, or 0 while it waits for an operator or for a node with a better clock."}
    NodeStatus:
      type: object
      additionalProperties: false
      required: [id, address, state, groups, lease_ms, silent_ms, self, bad_clock, standby, zone, protected_groups, standing, problem]
      properties:
        id: {type: string}
        address: {type: string}
        state: {type: string, description: "What its heartbeat last said: `joining`, `serving` or `leaving`; or `isolated`, for a new node that cannot exchange calls with the others."}
        groups: {type: integer}
        lease_ms: {type: integer}
        silent_ms: {type: integer, description: How long the answering node has watched this node's heartbeat stand still.}
        self: {type: boolean}
        bad_clock: {type: boolean, description: "Its clock is far from the others' or keeps stepping back, so it leaves snowflakes to them."}
        standby: {type: boolean, description: Its --standby.}
        zone: {type: string, description: Its --zone.}
        protected_groups: {type: integer, description: How many of its groups have a standby.}
        standing: {type: string, description: "How it stands now: a value of `state`, `riding out`, `not serving`, `not answering` or `unknown`."}
        problem: {type: string, description: "Why it does not serve, if that is known."}
    StoreStatus:
      type: object
      additionalProperties: false
      required: [location, healthy, error, safety, warnings, reads, writes, away_ms, ride_left_ms, ride_out_ms, repairs, repaired_at_ms, repaired_records, repaired_nodes, advice]
      properties:
        location: {type: string, description: "The store's address, without credentials."}
        healthy: {type: boolean, description: Whether the last renewal succeeded.}
        error: {type: string}
        safety: {type: string, description: What an outage of this store does to IDs.}
        warnings:
          type: array
          items: {type: string}
        reads: {$ref: "#/components/schemas/Int64"}
        writes: {$ref: "#/components/schemas/Int64"}
        away_ms: {type: string, pattern: "^[0-9]+$", description: "How long the store has not renewed this node's lease, because it does not answer, or is being checked or repaired. Zero while it does."}
        ride_left_ms: {type: string, pattern: "^[0-9]+$", description: "While the store is away, how much longer this node can serve if every other node stays up. Otherwise zero."}
        ride_out_ms: {type: string, pattern: "^[0-9]+$", description: "The setting of --ride-out."}
        repairs: {type: string, pattern: "^[0-9]+$", description: "The times, since the floor was set, that the store lost writes and the nodes wrote them back."}
        repaired_at_ms: {type: string, pattern: "^[0-9]+$", description: "The Unix time of the last repair, or zero."}
        repaired_records: {type: string, pattern: "^[0-9]+$", description: "The records that it restored."}
        repaired_nodes: {type: string, pattern: "^[0-9]+$", description: "The nodes that they came from."}
        advice:
          type: array
          description: Settings of seqd that would suit this store better.
          items: {type: string}
