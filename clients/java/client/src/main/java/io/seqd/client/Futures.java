package io.seqd.client;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.function.Supplier;

/** What the calls need of CompletableFuture and it lacks. */
final class Futures {
  private Futures() {}

  /** Gives a refusal of the arguments the same way out as any other failure. */
  static <T> CompletableFuture<T> start(Supplier<CompletableFuture<T>> call) {
    try {
      return call.get();
    } catch (SeqdException refusal) {
      return CompletableFuture.failedFuture(refusal);
    }
  }

  static <T> T await(CompletableFuture<T> future) {
    try {
      return future.get();
    } catch (InterruptedException e) {
      throw interrupted(future, e);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof SeqdException failure) {
        // A new one has the caller's stack.
        throw new SeqdException(failure.code(), failure.getMessage(), failure.getCause());
      }
      throw new CompletionException(e.getCause());
    }
  }

  static SeqdException interrupted(CompletableFuture<?> future, InterruptedException cause) {
    future.cancel(false);
    Thread.currentThread().interrupt();
    return new SeqdException(SeqdException.Code.INTERRUPTED, "the thread was interrupted", cause);
  }

  /** Collects futures that fail only with a SeqdException. Cancelling the whole cancels each. */
  static <T> CompletableFuture<Batch<T>> gather(List<CompletableFuture<T>> parts) {
    CompletableFuture<Batch<T>> whole = CompletableFuture.allOf(parts.toArray(CompletableFuture<?>[]::new))
        .handle((none, anyFailure) -> {
          Batch<T> batch = new Batch<>(parts.size());
          for (int i = 0; i < parts.size(); i++) {
            int index = i;
            parts.get(i).whenComplete((value, error) -> {
              if (error instanceof SeqdException failure) {
                batch.fail(index, failure);
              } else {
                batch.set(index, value);
              }
            });
          }
          return batch;
        });
    whole.exceptionally(cancellation -> {
      parts.forEach(part -> part.cancel(false));
      return null;
    });
    return whole;
  }

  static Throwable unwrap(Throwable error) {
    return error instanceof CompletionException && error.getCause() != null ? error.getCause() : error;
  }

  /** Lets the cancellation of a dependent future reach its source, whose keys are then not sent. */
  static <T> CompletableFuture<T> cancelling(CompletableFuture<?> source, CompletableFuture<T> dependent) {
    dependent.whenComplete((value, error) -> source.cancel(false));
    return dependent;
  }
}
