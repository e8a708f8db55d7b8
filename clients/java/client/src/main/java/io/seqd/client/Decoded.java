package io.seqd.client;

import java.time.Instant;
import java.util.Optional;

/**
 * The fields of a global ID. One that the layout lacks is 0, and a segment has only {@code plainId}.
 *
 * @param time the start of the ID's tick
 * @param datacenter the datacenter of its generator
 * @param worker the worker that made it
 * @param shard its shard
 * @param sequence its place within the tick
 * @param plainId the ID before an opaque generator permuted it, and otherwise the ID itself
 */
public record Decoded(Optional<Instant> time, long datacenter, long worker, long shard, long sequence, long plainId) {}
