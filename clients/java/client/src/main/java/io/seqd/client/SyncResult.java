package io.seqd.client;

/**
 * What a reader is to fetch: the IDs above its cursor, up to and including {@code settled}. It then moves its cursor
 * there, even if it found nothing.
 *
 * @param state the verdict on the cursor
 * @param max at least every ID issued before the call, and below every ID asked for after it
 * @param settled the highest ID with no open hold at or below it, which never falls
 * @param exact false after a jump and until the key's next ID: {@code max} may then never have been issued
 */
public record SyncResult(State state, long max, long settled, boolean exact) {}
