package io.seqd.client;

import io.seqd.v1.DecodeRequest;
import io.seqd.v1.GenerateRequest;
import java.util.concurrent.CompletableFuture;

/** A named source of global IDs, from {@link SeqdClient#generator}. It is immutable, and caches no ID. */
public final class Generator {
  private final Transport transport;
  private final long timeoutNanos;
  private final GenerateRequest order;

  Generator(Transport transport, long timeoutNanos, GenerateRequest order) {
    this.transport = transport;
    this.timeoutNanos = timeoutNanos;
    this.order = order;
  }

  /** Asks for IDs of the shard with this number. A layout with a shard field needs a shard. */
  public Generator inShard(long shard) {
    return new Generator(transport, timeoutNanos, order.toBuilder().clearShardKey().setShard(shard).build());
  }

  /** Asks for IDs of the shard that a key falls in. */
  public Generator inShardOf(String key) {
    Limits.checkKey(key);
    return new Generator(transport, timeoutNanos, order.toBuilder().clearShard().setShardKey(key).build());
  }

  /** Returns one number. It accepts no fallback on UUIDs, but keeps trying until its timeout. */
  public long generate() {
    return Futures.await(generateAsync());
  }

  /** Is {@link #generate()} without blocking. */
  public CompletableFuture<Long> generateAsync() {
    return transport.number.submit(order, deadline());
  }

  /** Returns 1 to 100,000 IDs. They are UUIDs if the generator is of that kind, or has fallen back on them. */
  public Generated generateBatch(int count) {
    return Futures.await(generateBatchAsync(count));
  }

  /** Is {@link #generateBatch} without blocking. */
  public CompletableFuture<Generated> generateBatchAsync(int count) {
    return Futures.start(() -> {
      Limits.checkCount(count);
      return transport.generate.submit(order.toBuilder().setCount(count).build(), deadline());
    });
  }

  /** Asks a node for the fields of an ID that this generator made. */
  public Decoded decode(long id) {
    return Futures.await(decodeAsync(id));
  }

  /** Is {@link #decode} without blocking. */
  public CompletableFuture<Decoded> decodeAsync(long id) {
    return transport.decode.submit(DecodeRequest.newBuilder().setName(order.getName()).setId(id).build(), deadline());
  }

  private long deadline() {
    return System.nanoTime() + timeoutNanos;
  }
}
