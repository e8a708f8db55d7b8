package io.seqd.client;

import io.seqd.client.SeqdException.Code;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;

/**
 * Carries one kind of call: folds concurrent ones into requests, and sends those until they are answered or late.
 * Any thread may submit. All else runs on the transport's.
 */
final class Lane<Q, R> {
  /** A node does not queue a request of this many keys for memory. */
  private static final int MAX_KEYS = 1000;
  /** A few requests in flight keep both ends busy. More would only make them smaller. */
  private static final int DEPTH = 2;
  /** A request this many ticks old is waiting for something, and no longer counts towards the depth. */
  private static final int LATE = 2;

  /**
   * The bounds of a lane.
   *
   * @param folds whether calls share requests
   * @param width the most first attempts in flight, and apart from them the most retries
   * @param capacity the most calls that have not been completed
   */
  record Shape(boolean folds, int width, int capacity) {}

  final Transport transport;
  private final Shape shape;
  /** Starts an attempt, which must come back to the request once, within a bounded time. */
  private final BiConsumer<Connection, Request<Q, R>> exchange;
  private final AtomicInteger pending = new AtomicInteger();

  // The lane's monitor guards these four.
  private final Deque<Call<Q, R>> singles = new ArrayDeque<>();
  private final Deque<Request<Q, R>> formed = new ArrayDeque<>();
  /** False while something is sure to call {@link #pump}, which spares most calls a wake-up. */
  private boolean idle = true;
  private boolean closed;

  private final Set<Request<Q, R>> flying = new HashSet<>();
  private final List<Request<Q, R>> resting = new ArrayList<>();
  private final Deque<Request<Q, R>> retries = new ArrayDeque<>();
  private int young;
  private int retrying;
  private boolean singlesNext;

  Lane(Transport transport, Shape shape, BiConsumer<Connection, Request<Q, R>> exchange) {
    this.transport = transport;
    this.shape = shape;
    this.exchange = exchange;
  }

  CompletableFuture<R> submit(Q question, long deadline) {
    Call<Q, R> call = new Call<>(this, question, deadline);
    try {
      enqueue(1, () -> singles.add(call));
    } catch (SeqdException refusal) {
      call.future.completeExceptionally(refusal);
    }
    return call.future;
  }

  /** Never fails but by throwing, when nothing was queued. */
  CompletableFuture<Batch<R>> submitAll(List<Q> questions, long deadline) {
    List<Call<Q, R>> calls = questions.stream().map(question -> new Call<>(this, question, deadline)).toList();
    enqueue(calls.size(), () -> {
      if (calls.size() == 1) {
        singles.add(calls.get(0));
        return;
      }
      for (int from = 0; from < calls.size(); from += MAX_KEYS) {
        formed.add(new Request<>(this, new ArrayList<>(calls.subList(from, Math.min(from + MAX_KEYS, calls.size()))),
            true));
      }
    });
    return Futures.gather(calls.stream().map(call -> call.future).toList());
  }

  private void enqueue(int count, Runnable add) {
    boolean wake;
    synchronized (this) {
      if (closed) {
        throw SeqdException.closed();
      }
      if (count > shape.capacity() - pending.get()) {
        throw new SeqdException(Code.LIMIT, "more than " + shape.capacity() + " calls of this kind would be pending");
      }
      pending.addAndGet(count);
      add.run();
      wake = idle;
      idle = false;
    }
    if (wake) {
      transport.execute(this::pump);
    }
  }

  void release() {
    pending.decrementAndGet();
  }

  /** Sends what there is room and a node for. A reply or a tick comes back for the rest. */
  private void pump() {
    while (!retries.isEmpty() && retrying < shape.width()) {
      Connection via = transport.nodes.pick(retries.peek().refusals);
      if (via == null) {
        break;
      }
      send(retries.remove(), via, true);
    }
    while (hasRoom() && anyQueued()) {
      Connection via = transport.nodes.pick(0);
      if (via == null) {
        return;
      }
      send(dequeue(), via, false);
    }
  }

  private boolean hasRoom() {
    return (!shape.folds() || young < DEPTH) && flying.size() - retrying < shape.width();
  }

  private synchronized boolean anyQueued() {
    idle = singles.isEmpty() && formed.isEmpty();
    return !idle;
  }

  private synchronized Request<Q, R> dequeue() {
    singlesNext = !singlesNext;
    if (singles.isEmpty() || !singlesNext && !formed.isEmpty()) {
      return formed.remove();
    }
    int size = shape.folds() ? Math.min(singles.size(), MAX_KEYS) : 1;
    List<Call<Q, R>> calls = new ArrayList<>(size);
    while (calls.size() < size) {
      calls.add(singles.remove());
    }
    return new Request<>(this, calls, false);
  }

  private void send(Request<Q, R> request, Connection via, boolean retry) {
    expire(request.calls, request.lastCause);
    request.calls.removeIf(Call::ended);
    if (request.calls.isEmpty()) {
      return;
    }
    request.via = via;
    request.age = 0;
    request.retrying = retry;
    request.hurried = shape.folds() && !request.oneCaller && !retry && transport.keysInTrouble();
    flying.add(request);
    if (retry) {
      retrying++;
    } else {
      young++;
    }
    try {
      exchange.accept(via, request);
    } catch (RuntimeException e) {
      // Such as from the user's interceptor.
      request.calls.forEach(call -> call.end(null, new SeqdException(Code.OTHER, "cannot send: " + e, e)));
      land(request);
    }
  }

  void finished(Request<Q, R> request) {
    land(request);
    transport.callbacks.flush();
    pump();
  }

  /** Sends a request again after the next tick. */
  void rest(Request<Q, R> request) {
    resting.add(request);
    finished(request);
  }

  /** Sends a request again that is not to blame for its failure. */
  void resend(Request<Q, R> request) {
    if (request.retrying) {
      retries.add(request);
    } else {
      synchronized (this) {
        formed.add(request);
      }
    }
    finished(request);
  }

  private void land(Request<Q, R> request) {
    boolean flew = flying.remove(request);
    if (flew && request.retrying) {
      retrying--;
    } else if (flew && request.age < LATE) {
      young--;
    }
  }

  void tick() {
    for (Request<Q, R> request : flying) {
      request.age++;
      if (request.age == LATE && !request.retrying) {
        young--;
      }
      expire(request.calls, request.lastCause);
    }
    // A first retry may have healthy keys that were only hurried.
    resting.forEach(request -> {
      if (request.refusals == 1) {
        retries.addFirst(request);
      } else {
        retries.addLast(request);
      }
    });
    resting.clear();
    sweep(retries);
    synchronized (this) {
      sweep(formed);
      expire(singles, null);
      singles.removeIf(Call::ended);
    }
    pump();
  }

  private void sweep(Deque<Request<Q, R>> queue) {
    for (Request<Q, R> request : queue) {
      expire(request.calls, request.lastCause);
      request.calls.removeIf(Call::ended);
    }
    queue.removeIf(request -> request.calls.isEmpty());
  }

  /** Ends the calls that are late or cancelled, and every one once the client is closed. */
  private void expire(Collection<Call<Q, R>> calls, SeqdException lastCause) {
    long now = System.nanoTime();
    boolean closing = transport.closing();
    SeqdException failure = null;
    for (Call<Q, R> call : calls) {
      if (!call.ended() && (closing || now - call.deadline >= 0 || call.future.isDone())) {
        if (failure == null) {
          failure = closing ? SeqdException.closed() : transport.nodes.timedOut(lastCause);
        }
        call.end(null, failure);
      }
    }
  }

  synchronized void close() {
    closed = true;
  }
}
