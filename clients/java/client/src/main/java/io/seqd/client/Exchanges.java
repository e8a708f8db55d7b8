package io.seqd.client;

import io.seqd.client.SeqdException.Code;
import io.seqd.v1.CommitRequest;
import io.seqd.v1.DecodeRequest;
import io.seqd.v1.GenerateRequest;
import io.seqd.v1.GenerateResponse;
import io.seqd.v1.NextRequest;
import io.seqd.v1.SequenceServiceGrpc;
import io.seqd.v1.SyncRequest;
import io.seqd.v1.SyncResponse;
import java.time.Instant;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** One attempt at each unary RPC: what is sent, and what the reply means. */
final class Exchanges {
  /** For what burns IDs when it is given up on. */
  private static final int TAKE_MILLIS = 2000;
  /** For what is free to repeat. The keys of a request may wait this long for one that has no owner. */
  private static final int ASK_MILLIS = 1000;
  /** A longer wait is made of several, or a node that hangs would go unnoticed until its end. */
  private static final int WAIT_MILLIS = 3000;
  private static final int MAX_DOUBLINGS = 3;

  /** A key with a cursor or a held ID. */
  record KeyAt(String key, long at) {}

  /** A sync that waits until a time of {@link System#nanoTime}. */
  record Wait(String key, long cursor, long until) {
    long millisLeft() {
      return Math.max(0, TimeUnit.NANOSECONDS.toMillis(until - System.nanoTime()));
    }
  }

  private Exchanges() {}

  static void endHolds(Connection via, Request<KeyAt, Boolean> request, boolean abort) {
    CommitRequest.Builder message = CommitRequest.newBuilder().setAbort(abort);
    request.calls.forEach(call -> message.addKeys(call.question.key()).addIds(call.question.at()));
    via.unary(SequenceServiceGrpc.getCommitMethod(), message.build(), ASK_MILLIS, request,
        reply -> request.answered(request.calls.size(), i -> true, reply.getFailuresList()));
  }

  static void sync(Connection via, Request<KeyAt, SyncResult> request) {
    SyncRequest.Builder message = SyncRequest.newBuilder();
    request.calls.forEach(call -> message.addKeys(call.question.key()).addCursors(call.question.at()));
    via.unary(SequenceServiceGrpc.getSyncMethod(), message.build(), ASK_MILLIS, request,
        reply -> synced(request, reply));
  }

  static void syncWait(Connection via, Request<Wait, SyncResult> request) {
    Wait wait = request.only();
    int millis = (int) Math.min(wait.millisLeft(), WAIT_MILLIS);
    SyncRequest message =
        SyncRequest.newBuilder().addKeys(wait.key()).addCursors(wait.cursor()).setWaitMs(millis).build();
    via.unary(SequenceServiceGrpc.getSyncMethod(), message, millis + ASK_MILLIS, request, reply -> {
      if (reply.getResults(0).getState() == io.seqd.v1.State.STATE_CURRENT && wait.millisLeft() > 0) {
        request.repeat();
      } else {
        synced(request, reply);
      }
    });
  }

  private static void synced(Request<?, SyncResult> request, SyncResponse reply) {
    request.answered(reply.getResultsCount(), i -> {
      io.seqd.v1.SyncResult result = reply.getResults(i);
      return new SyncResult(State.of(result.getState()), result.getMax(), result.getSettled(), result.getExact());
    }, reply.getFailuresList());
  }

  static void range(Connection via, Request<NextRequest, Id> request) {
    via.unary(SequenceServiceGrpc.getNextMethod(), request.only(), TAKE_MILLIS, request,
        reply -> request.answered(new Id(reply.getId(), reply.getJumped())));
  }

  static void number(Connection via, Request<GenerateRequest, Long> request) {
    order(via, request, reply -> {
      if (reply.getFallback()) {
        request.failed(new SeqdException(Code.UNAVAILABLE, "the generator has fallen back on UUIDs"));
      } else if (reply.getUuidsCount() > 0) {
        request.failed(new SeqdException(Code.INVALID, "the generator makes UUIDs; take them with generateBatch"));
      } else {
        request.answered(reply.getIds(0));
      }
    });
  }

  static void generate(Connection via, Request<GenerateRequest, Generated> request) {
    order(via, request, reply -> request.answered(new Generated(reply.getIdsList(),
        reply.getUuidsList().stream().map(UUID::fromString).toList(), reply.getFallback())));
  }

  private static void order(Connection via, Request<GenerateRequest, ?> request, Consumer<GenerateResponse> onReply) {
    // A narrow layout may need longer than one attempt for a large count.
    int doublings = request.only().getCount() > 1 ? Math.min(request.refusals, MAX_DOUBLINGS) : 0;
    via.unary(SequenceServiceGrpc.getGenerateMethod(), request.only(), TAKE_MILLIS << doublings, request, onReply);
  }

  static void decode(Connection via, Request<DecodeRequest, Decoded> request) {
    via.unary(SequenceServiceGrpc.getDecodeMethod(), request.only(), ASK_MILLIS, request, reply -> {
      Optional<Instant> time = Optional.of(reply.getTime()).filter(text -> !text.isEmpty()).map(Instant::parse);
      request.answered(new Decoded(
          time, reply.getDatacenter(), reply.getWorker(), reply.getShard(), reply.getSequence(), reply.getPlainId()));
    });
  }
}
