package io.seqd.client;

import java.util.List;
import java.util.UUID;

/**
 * A batch of global IDs. One of the two lists is filled.
 *
 * @param ids the numbers
 * @param uuids the UUIDs
 * @param fallback the UUIDs stand in for numbers, which the generator could not make
 */
public record Generated(List<Long> ids, List<UUID> uuids, boolean fallback) {}
