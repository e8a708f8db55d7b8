package io.seqd.client;

import java.util.concurrent.CompletableFuture;

/** One question and its deadline. Only the transport's thread ends it, and a callback thread then runs it. */
final class Call<Q, R> implements Runnable {
  final Q question;
  final long deadline;
  final CompletableFuture<R> future = new CompletableFuture<>();

  private final Lane<Q, R> lane;
  private boolean ended;
  private R value;
  private SeqdException failure;

  Call(Lane<Q, R> lane, Q question, long deadline) {
    this.lane = lane;
    this.question = question;
    this.deadline = deadline;
  }

  boolean ended() {
    return ended;
  }

  /** Ends the call with one of the two, unless it has ended. */
  void end(R result, SeqdException error) {
    if (!ended) {
      ended = true;
      value = result;
      failure = error;
      lane.transport.callbacks.add(this);
    }
  }

  @Override
  public void run() {
    lane.release();
    if (failure == null) {
      future.complete(value);
    } else {
      future.completeExceptionally(failure);
    }
  }
}
