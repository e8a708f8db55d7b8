package io.seqd.client;

/**
 * News of a watched key.
 *
 * @param key the key
 * @param settled the latest that is known; values in between may have been skipped
 * @param state BEHIND or UNKNOWN; or, once, AHEAD for a cursor that did not come from this cluster
 */
public record Change(String key, long settled, State state) {}
