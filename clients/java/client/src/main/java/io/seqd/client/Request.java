package io.seqd.client;

import io.seqd.client.SeqdException.Code;
import io.seqd.v1.Failure;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;

/**
 * Calls that travel together, through all their attempts. Calls only ever leave it. One that joined later could get
 * an ID that was taken before it began, from a reply on its way or by the idempotency key.
 */
final class Request<Q, R> {
  private static final int HURRY = 5;

  /** Of one batch call, as opposed to folded. */
  final boolean oneCaller;
  List<Call<Q, R>> calls;
  /** How often nodes have declined it. Each time it goes to another. */
  int refusals;
  /** Of the attempt that is under way, in ticks. */
  int age;
  boolean retrying;
  /**
   * A request is as slow as its slowest key. So while some keys have no owner, folded calls give the node a fraction
   * of the usual time, and what it declines is retried at leisure. Sending each call alone would swamp the node.
   */
  boolean hurried;
  Connection via;
  SeqdException lastCause;

  private final Lane<Q, R> lane;
  private String idempotencyKey;

  Request(Lane<Q, R> lane, List<Call<Q, R>> calls, boolean oneCaller) {
    this.lane = lane;
    this.calls = calls;
    this.oneCaller = oneCaller;
  }

  /** The question of a request in a lane that does not fold. */
  Q only() {
    return calls.get(0).question;
  }

  /** With this, a resend gets the IDs of a reply that was lost, and leaves no hold to delay readers. */
  String idempotencyKey() {
    if (idempotencyKey == null) {
      idempotencyKey = UUID.randomUUID().toString();
    }
    return idempotencyKey;
  }

  /** How long the node may take. It must give up before the caller of a batch does, or every key would fail. */
  int patience(int mostMillis) {
    if (!oneCaller) {
      return hurried ? mostMillis / HURRY : mostMillis;
    }
    long left = TimeUnit.NANOSECONDS.toMillis(calls.get(0).deadline - System.nanoTime());
    return (int) Math.max(1, Math.min(mostMillis, left / 2));
  }

  void answered(R value) {
    answered(1, i -> value, List.of());
  }

  void answered(int count, IntFunction<R> values, List<Failure> failures) {
    if (count != calls.size() || failures.stream().anyMatch(f -> f.getIndex() < 0 || f.getIndex() >= count)) {
      failed(new SeqdException(Code.OTHER, via.address + " gave a reply that does not fit its request"));
      return;
    }
    SeqdException[] errors = spread(failures);
    List<Call<Q, R>> refused = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      if (errors[i] == null) {
        calls.get(i).end(values.apply(i), null);
      } else if (errors[i].mayRetry()) {
        lastCause = errors[i];
        refused.add(calls.get(i));
      } else {
        calls.get(i).end(null, errors[i]);
      }
    }
    if (refused.isEmpty()) {
      lane.transport.nodes.answered(via, refusals);
      lane.finished(this);
      return;
    }
    keepOnly(refused, errors);
    refusals++;
    // Otherwise a slow link between nodes would keep up the hurry that makes its keys fail.
    if (!hurried) {
      lane.transport.keysRefused();
    }
    lane.rest(this);
  }

  /** The attempt has failed as a whole. */
  void failed(SeqdException cause) {
    if (!cause.mayRetry()) {
      calls.forEach(call -> call.end(null, cause));
      lane.finished(this);
      return;
    }
    lastCause = cause;
    if (via.retired()) {
      lane.resend(this);
    } else {
      refusals++;
      lane.rest(this);
    }
  }

  /** The node has answered, and is to be asked again. */
  void repeat() {
    lane.rest(this);
  }

  private SeqdException[] spread(List<Failure> failures) {
    SeqdException[] errors = new SeqdException[calls.size()];
    SeqdException error = null;
    String code = null;
    for (Failure failure : failures) {
      // Keys fail in runs, and a node abridges the messages of a long one.
      if (!failure.getCode().equals(code)) {
        code = failure.getCode();
        error = SeqdException.of(via.address, failure);
      }
      errors[failure.getIndex()] = error;
    }
    return errors;
  }

  /**
   * A node tells the repeats of a key apart by their order. If one was answered and another is sent again without it,
   * the old idempotency key would give both the same ID.
   */
  private void keepOnly(List<Call<Q, R>> refused, SeqdException[] errors) {
    if (idempotencyKey != null) {
      Set<Q> answered = new HashSet<>();
      for (int i = 0; i < errors.length; i++) {
        if (errors[i] == null) {
          answered.add(calls.get(i).question);
        }
      }
      if (refused.stream().anyMatch(call -> answered.contains(call.question))) {
        idempotencyKey = null;
      }
    }
    calls = refused;
  }
}
