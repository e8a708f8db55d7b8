package io.seqd.client;

/**
 * An ID of a key.
 *
 * @param value larger than any that was returned for the key, to any client, before the call began
 * @param jumped the ID before this one may never have been issued
 */
public record Id(long value, boolean jumped) {}
