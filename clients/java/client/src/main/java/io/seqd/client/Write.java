package io.seqd.client;

import io.grpc.Status;
import io.seqd.client.Exchanges.KeyAt;
import io.seqd.client.SeqdException.Code;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One message on its way: take, store, commit, and again for the keys whose holds were lost. One step at a time. */
final class Write {
  /** An abort only spares readers the rest of a hold. */
  private static final long ABORT_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final int MAX_CAUSES = 16;

  private final Transport transport;
  private final long timeoutNanos;
  private final List<String> keys;
  private final Function<Map<String, Long>, ? extends CompletionStage<?>> store;
  private final Batch<Long> outcome;
  private final CompletableFuture<Batch<Long>> result = new CompletableFuture<>();
  /** All renumbering shares one deadline, or a store that is slower than the hold would go on for ever. */
  private Long renumberBy;

  /** A key's position, and its ID in this round. */
  private record Held(int place, long id) {}

  private Write(Transport transport, long timeoutNanos, List<String> keys,
      Function<Map<String, Long>, ? extends CompletionStage<?>> store) {
    this.transport = transport;
    this.timeoutNanos = timeoutNanos;
    this.keys = keys;
    this.store = store;
    this.outcome = new Batch<>(keys.size());
  }

  static CompletableFuture<Batch<Long>> start(Transport transport, long timeoutNanos, List<String> keys,
      Function<Map<String, Long>, ? extends CompletionStage<?>> store) {
    if (new HashSet<>(keys).size() < keys.size()) {
      throw new SeqdException(Code.INVALID, "a key repeats; a message has one ID for each key");
    }
    Write write = new Write(transport, timeoutNanos, keys, store);
    List<Integer> places = IntStream.range(0, keys.size()).boxed().toList();
    write.then(transport.held.submitAll(keys, write.deadline()), taken -> write.store(places, taken));
    return write.result;
  }

  private void store(List<Integer> places, Batch<Id> taken) {
    List<Held> held = new ArrayList<>();
    Map<String, Long> ids = new LinkedHashMap<>();
    for (int i = 0; i < places.size(); i++) {
      SeqdException failure = taken.failures().get(i);
      if (failure == null) {
        held.add(new Held(places.get(i), taken.get(i).value()));
        ids.put(keys.get(places.get(i)), taken.get(i).value());
      } else {
        outcome.fail(places.get(i), failure);
      }
    }
    if (held.isEmpty()) {
      result.complete(outcome);
      return;
    }
    CompletableFuture<Throwable> stored = CompletableFuture.completedFuture(Collections.unmodifiableMap(ids))
        .thenCompose(given -> store.apply(given).thenApply(value -> (Throwable) null))
        .exceptionally(Futures::unwrap);
    then(stored, error -> {
      if (error == null) {
        then(submit(transport.commit, holds(held), deadline()), committed -> conclude(held, committed));
      } else {
        abandon(held, error);
      }
    });
  }

  private void conclude(List<Held> held, Batch<Boolean> committed) {
    List<Integer> lost = new ArrayList<>();
    for (int i = 0; i < held.size(); i++) {
      SeqdException failure = committed.failures().get(i);
      if (failure == null) {
        outcome.set(held.get(i).place(), held.get(i).id());
      } else if (failure.is(Status.Code.ABORTED)) {
        lost.add(held.get(i).place());
      } else {
        outcome.fail(held.get(i).place(), failure);
      }
    }
    renumberBy = deadline();
    if (lost.isEmpty()) {
      result.complete(outcome);
    } else if (System.nanoTime() - renumberBy >= 0) {
      SeqdException late = new SeqdException(Code.UNAVAILABLE, "timed out: each hold ended before its commit");
      lost.forEach(place -> outcome.fail(place, late));
      result.complete(outcome);
    } else {
      then(submit(transport.held, lost.stream().map(keys::get).toList(), renumberBy), taken -> store(lost, taken));
    }
  }

  private void abandon(List<Held> held, Throwable error) {
    SeqdException failure = new SeqdException(Code.STORE, "the store has failed: " + error, error);
    held.forEach(one -> outcome.fail(one.place(), failure));
    if (mayStillLand(error)) {
      result.complete(outcome);
    } else {
      then(submit(transport.abort, holds(held), System.nanoTime() + ABORT_NANOS), aborted -> result.complete(outcome));
    }
  }

  /** The timeouts of JDBC, HTTP clients and database drivers have nothing in common but their names. */
  private static boolean mayStillLand(Throwable error) {
    return Stream.iterate(error, cause -> cause != null, Throwable::getCause).limit(MAX_CAUSES)
        .anyMatch(cause -> cause instanceof InterruptedException || cause instanceof InterruptedIOException
            || cause instanceof CancellationException || cause.getClass().getSimpleName().contains("Timeout"));
  }

  private List<KeyAt> holds(List<Held> held) {
    return held.stream().map(one -> new KeyAt(keys.get(one.place()), one.id())).toList();
  }

  /** Once a write is under way, a refusal fails only the keys that it is about. */
  private static <Q, R> CompletableFuture<Batch<R>> submit(Lane<Q, R> lane, List<Q> questions, long deadline) {
    try {
      return lane.submitAll(questions, deadline);
    } catch (SeqdException refusal) {
      return Futures.gather(Collections.nCopies(questions.size(), CompletableFuture.failedFuture(refusal)));
    }
  }

  /** A write that was cancelled takes no further step, and its holds expire. */
  private <T> void then(CompletableFuture<T> step, Consumer<T> next) {
    result.whenComplete((value, error) -> step.cancel(false));
    step.thenAccept(next).exceptionally(error -> {
      result.completeExceptionally(error);
      return null;
    });
  }

  private long deadline() {
    return renumberBy == null ? System.nanoTime() + timeoutNanos : renumberBy;
  }
}
