-- A message's rowid is its position: the one order in which everyone sees a conversation. Elsewhere,
-- or if you delete messages, declare a column for it (BIGINT GENERATED ALWAYS AS IDENTITY).
CREATE TABLE IF NOT EXISTS messages (
  uid       TEXT PRIMARY KEY, -- the message's own identity, chosen by the device that wrote it
  sender    TEXT NOT NULL,
  recipient TEXT NOT NULL,    -- a user, or a #room
  text      TEXT NOT NULL,
  sent_ms   INTEGER NOT NULL
) STRICT;

CREATE TABLE IF NOT EXISTS members (
  room TEXT NOT NULL,
  user TEXT NOT NULL,
  PRIMARY KEY (room, user)
) STRICT;

-- One row for each message and each user who gets it, the sender included.
CREATE TABLE IF NOT EXISTS inbox (
  uid          TEXT NOT NULL,
  user         TEXT NOT NULL,
  conversation TEXT NOT NULL,              -- the room, or the other user
  id           INTEGER,                    -- from seqd; 64 bits (BIGINT elsewhere); NULL at first, then only rises
  committed    INTEGER NOT NULL DEFAULT 0, -- the commit of this very id succeeded, so it is final
  read         INTEGER NOT NULL,
  PRIMARY KEY (uid, user),
  UNIQUE (user, id)
) STRICT;

CREATE INDEX IF NOT EXISTS undelivered ON inbox (uid) WHERE NOT committed;
CREATE INDEX IF NOT EXISTS unread ON inbox (user, conversation, id) WHERE NOT read;
