package io.seqd.client;

/** The verdict on a reader's cursor. */
public enum State {
  /** The cursor is at or above {@code settled}: there is nothing to fetch. */
  CURRENT,
  /** The cursor is below {@code settled}, and {@code max} is exact. */
  BEHIND,
  /** The cursor is below {@code settled}, but {@code max} is only a bound: the fetch may find nothing. */
  UNKNOWN,
  /** The cursor is above {@code max}, so it did not come from this cluster. */
  AHEAD;

  static State of(io.seqd.v1.State state) {
    return switch (state) {
      case STATE_CURRENT -> CURRENT;
      case STATE_BEHIND -> BEHIND;
      case STATE_AHEAD -> AHEAD;
      default -> UNKNOWN;
    };
  }
}
