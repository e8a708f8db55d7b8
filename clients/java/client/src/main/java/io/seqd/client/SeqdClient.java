package io.seqd.client;

import io.seqd.client.Exchanges.KeyAt;
import io.seqd.client.SeqdException.Code;
import io.seqd.v1.GenerateRequest;
import io.seqd.v1.NextRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongFunction;

/**
 * Talks to one cluster. Make one and share it: it is safe for concurrent use, and folds concurrent calls into batches.
 *
 * <p>A key is 1 to 512 bytes of UTF-8. A call is retried, on any address, until its timeout. A blocking call throws
 * {@link SeqdException}, and the future of an asynchronous one fails with it.
 */
public final class SeqdClient implements AutoCloseable {
  final Transport transport;
  private final long timeoutNanos;

  /**
   * Stores a message under an ID.
   *
   * @param <E> what it may throw
   */
  @FunctionalInterface
  public interface Store<E extends Exception> {
    /** Must be an upsert by the message's own identity that never lowers its ID. */
    void store(long id) throws E;
  }

  /** Stores a message under an ID for each of some keys. */
  @FunctionalInterface
  public interface BatchStore {
    /** Is {@link Store#store} for each key, in the order of the call. */
    void store(Map<String, Long> ids) throws Exception;
  }

  SeqdClient(Transport transport, Duration timeout) {
    this.transport = transport;
    this.timeoutNanos = timeout.toNanos();
  }

  /** Starts a client for the nodes at these addresses, each {@code host:port} or a list of them with commas. */
  public static SeqdClientBuilder builder(String... addresses) {
    return new SeqdClientBuilder(addresses);
  }

  /** Returns this client with another timeout. The two share everything else, and closing one closes both. */
  public SeqdClient withTimeout(Duration timeout) {
    Limits.checkTimeout(timeout);
    return new SeqdClient(transport, timeout);
  }

  /** Takes the next ID of a key. */
  public Id next(String key) {
    return Futures.await(nextAsync(key));
  }

  /** Is {@link #next} without blocking. */
  public CompletableFuture<Id> nextAsync(String key) {
    return Futures.start(() -> {
      Limits.checkKey(key);
      return transport.next.submit(key, deadline());
    });
  }

  /** Takes 1 to 100,000 consecutive IDs of a key, and returns the first. */
  public Id nextN(String key, int count) {
    return Futures.await(nextNAsync(key, count));
  }

  /** Is {@link #nextN} without blocking. */
  public CompletableFuture<Id> nextNAsync(String key, int count) {
    return Futures.start(() -> {
      Limits.checkKey(key);
      Limits.checkCount(count);
      return transport.range.submit(NextRequest.newBuilder().setKey(key).setCount(count).build(), deadline());
    });
  }

  /** Takes one ID for each of at most 100,000 keys. A key that repeats gets increasing IDs. */
  public Batch<Id> nextBatch(List<String> keys) {
    return Futures.await(nextBatchAsync(keys));
  }

  /** Is {@link #nextBatch} without blocking. */
  public CompletableFuture<Batch<Id>> nextBatchAsync(List<String> keys) {
    return Futures.start(() -> {
      List<String> checked = Limits.checkKeys(keys);
      CompletableFuture<Batch<Id>> taken = transport.next.submitAll(checked, deadline());
      return Futures.cancelling(taken,
          taken.thenApply(batch -> batch.orderRepeats(checked, Comparator.comparingLong(Id::value))));
    });
  }

  /**
   * Stores one message under the next ID of a key, so that no reader skips it. It takes an ID and holds it, calls the
   * store on this thread, and commits. If the hold has expired or was lost in a crash, a reader may have passed the
   * ID, so it calls the store again with a higher one. It returns the ID whose commit succeeded: acknowledge the
   * message only then.
   *
   * <p>What the store throws is thrown as it is, and the hold is aborted. After a timeout, interrupt or cancellation
   * the write may still land, so the hold is left to expire. After any failure the message may be stored where some
   * readers never see it: writing it again puts that right.
   *
   * <p>The timeout bounds the take, the commit, and all renumbering together. It does not bound the store.
   */
  @SuppressWarnings("unchecked") // Only the store throws a checked exception, and it throws only E.
  public <E extends Exception> long write(String key, Store<E> store) throws E {
    Objects.requireNonNull(store, "store");
    Batch<Long> batch = writeBatch(Arrays.asList(key), ids -> store.store(ids.get(key)));
    SeqdException failure = batch.failures().get(0);
    if (failure != null && failure.code() == Code.STORE) {
      throw (E) failure.getCause();
    }
    return batch.get(0);
  }

  /** Is {@link #write} without blocking. The store returns a stage that completes once the message is stored. */
  public CompletableFuture<Long> writeAsync(String key, LongFunction<? extends CompletionStage<?>> store) {
    Objects.requireNonNull(store, "store");
    CompletableFuture<Batch<Long>> write = writeBatchAsync(Arrays.asList(key), ids -> store.apply(ids.get(key)));
    return Futures.cancelling(write, write.thenApply(batch -> {
      SeqdException failure = batch.failures().get(0);
      if (failure != null && failure.code() == Code.STORE) {
        throw new CompletionException(failure.getCause());
      }
      return batch.get(0);
    }));
  }

  /**
   * Is {@link #write} for one message to at most 100,000 different keys, such as the inboxes of a room. Later calls
   * of the store have only the keys that must be renumbered. If it throws, the keys that it was given fail with
   * {@link Code#STORE}.
   */
  public Batch<Long> writeBatch(List<String> keys, BatchStore store) {
    BlockingWrite here = new BlockingWrite(Objects.requireNonNull(store, "store"));
    return here.await(writeBatchAsync(keys, here));
  }

  /** Is {@link #writeBatch} without blocking. */
  public CompletableFuture<Batch<Long>> writeBatchAsync(List<String> keys,
      Function<Map<String, Long>, ? extends CompletionStage<?>> store) {
    Objects.requireNonNull(store, "store");
    return Futures.start(() -> Write.start(transport, timeoutNanos, Limits.checkKeys(keys), store));
  }

  /** Compares a reader's cursor, the ID up to which it has everything, with the key's highest ID. */
  public SyncResult sync(String key, long cursor) {
    return Futures.await(syncAsync(key, cursor));
  }

  /** Is {@link #sync} without blocking. */
  public CompletableFuture<SyncResult> syncAsync(String key, long cursor) {
    return Futures.start(() -> {
      Limits.checkKey(key);
      Limits.checkCursor(cursor);
      return transport.sync.submit(new KeyAt(key, cursor), deadline());
    });
  }

  /**
   * Is {@link #sync}, but waits for up to a minute while the cursor is current. The timeout counts from the end of
   * the wait. To wait for many keys, use {@link #watch}.
   */
  public SyncResult syncWait(String key, long cursor, Duration wait) {
    return Futures.await(syncWaitAsync(key, cursor, wait));
  }

  /** Is {@link #syncWait} without blocking. */
  public CompletableFuture<SyncResult> syncWaitAsync(String key, long cursor, Duration wait) {
    return Futures.start(() -> {
      Limits.checkKey(key);
      Limits.checkCursor(cursor);
      Limits.checkWait(wait);
      long until = System.nanoTime() + wait.toNanos();
      return transport.waits.submit(new Exchanges.Wait(key, cursor, until), until + timeoutNanos);
    });
  }

  /** Is {@link #sync} for at most 100,000 keys, with a cursor for each. */
  public Batch<SyncResult> syncBatch(List<String> keys, List<Long> cursors) {
    return Futures.await(syncBatchAsync(keys, cursors));
  }

  /** Is {@link #syncBatch} without blocking. */
  public CompletableFuture<Batch<SyncResult>> syncBatchAsync(List<String> keys, List<Long> cursors) {
    return Futures.start(() -> {
      List<String> checked = Limits.checkKeys(keys);
      if (cursors.size() != checked.size()) {
        throw new SeqdException(Code.INVALID, checked.size() + " keys but " + cursors.size() + " cursors");
      }
      List<KeyAt> questions = new ArrayList<>(checked.size());
      for (Long cursor : cursors) {
        Limits.checkCursor(cursor);
        questions.add(new KeyAt(checked.get(questions.size()), cursor));
      }
      return transport.sync.submitAll(questions, deadline());
    });
  }

  /**
   * Returns a watcher with no keys. Close it when done. The listener is given one change at a time and may block:
   * meanwhile only the latest change of each key is kept.
   */
  public Watcher watch(Consumer<Change> listener) {
    Watcher watcher = new Watcher(transport, timeoutNanos, Objects.requireNonNull(listener, "listener"));
    transport.add(watcher);
    return watcher;
  }

  /** Returns the generator of global IDs with this name, such as "default". This asks no node. */
  public Generator generator(String name) {
    return new Generator(transport, timeoutNanos, GenerateRequest.newBuilder().setName(name).build());
  }

  /** Drops every connection and stops the client's threads. Calls in progress and later ones fail as closed. */
  @Override
  public void close() {
    transport.close();
  }

  private long deadline() {
    return System.nanoTime() + timeoutNanos;
  }
}
