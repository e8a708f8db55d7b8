package io.seqd.client;

import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Function;

/** Runs a write's store on the thread that waits for the write, where its thread-local state is. */
final class BlockingWrite implements Function<Map<String, Long>, CompletionStage<?>> {
  /** Holds one round at most, and the end. */
  private final BlockingQueue<Runnable> steps = new LinkedBlockingQueue<>();
  private final SeqdClient.BatchStore store;

  BlockingWrite(SeqdClient.BatchStore store) {
    this.store = store;
  }

  @Override
  public CompletionStage<?> apply(Map<String, Long> ids) {
    CompletableFuture<Void> stored = new CompletableFuture<>();
    steps.add(() -> {
      try {
        store.store(ids);
        stored.complete(null);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        stored.completeExceptionally(e);
      } catch (Exception e) {
        stored.completeExceptionally(e);
      }
    });
    return stored;
  }

  Batch<Long> await(CompletableFuture<Batch<Long>> write) {
    write.whenComplete((value, error) -> steps.add(() -> { }));
    try {
      while (!write.isDone()) {
        steps.take().run();
      }
    } catch (InterruptedException e) {
      throw Futures.interrupted(write, e);
    }
    return Futures.await(write);
  }
}
