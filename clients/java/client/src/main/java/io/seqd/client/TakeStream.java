package io.seqd.client;

import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import io.seqd.v1.SequenceServiceGrpc;
import io.seqd.v1.StreamRequest;
import io.seqd.v1.StreamResponse;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A connection's Stream RPC, which is opened when there is something to send. */
final class TakeStream extends ClientCall.Listener<StreamResponse> {
  /** How long a node may keep a key waiting in one attempt. The other keys of the request wait with it. */
  private static final int WAIT_MILLIS = 250;
  /** Giving up on a request that a node may yet answer burns IDs, so this is generous. */
  private static final int STALL_TICKS = Transport.ticks(WAIT_MILLIS + 2000);
  private static final int READ_AHEAD = 1024;

  private final Connection connection;
  /** By tag, oldest first. */
  private final Map<Long, Request<String, Id>> unanswered = new LinkedHashMap<>();
  private ClientCall<StreamRequest, StreamResponse> call;
  private long lastTag;

  TakeStream(Connection connection) {
    this.connection = connection;
  }

  void send(Request<String, Id> request, int holdMillis) {
    if (call == null) {
      ClientCall<StreamRequest, StreamResponse> opened = connection.newStream(SequenceServiceGrpc.getStreamMethod());
      opened.start(this, new Metadata());
      opened.request(READ_AHEAD);
      call = opened;
    }
    lastTag++;
    // Not no_wait, which would refuse every key of another node, and so send most keys twice.
    StreamRequest.Builder message = StreamRequest.newBuilder().setTag(lastTag)
        .setTimeoutMs(request.patience(WAIT_MILLIS));
    if (holdMillis > 0) {
      message.setHoldMs(holdMillis).setIdempotencyKey(request.idempotencyKey());
    }
    request.calls.forEach(one -> message.addKeys(one.question));
    call.sendMessage(message.build());
    unanswered.put(lastTag, request);
  }

  boolean stalled() {
    return !unanswered.isEmpty() && unanswered.values().iterator().next().age > STALL_TICKS;
  }

  @Override
  public void onMessage(StreamResponse reply) {
    call.request(1);
    Request<String, Id> request = unanswered.remove(reply.getTag());
    if (request == null) {
      return;
    }
    if (reply.hasError()) {
      request.failed(SeqdException.of(connection.address, reply.getError()));
      return;
    }
    BitSet jumped = new BitSet();
    reply.getJumpedList().stream().filter(i -> i >= 0 && i < reply.getIdsCount()).forEach(jumped::set);
    request.answered(reply.getIdsCount(), i -> new Id(reply.getIds(i), jumped.get(i)), reply.getFailuresList());
  }

  @Override
  public void onClose(Status status, Metadata trailers) {
    SeqdException cause = connection.judge(status, true);
    List<Request<String, Id>> lost = List.copyOf(unanswered.values());
    unanswered.clear();
    call = null;
    lost.forEach(request -> request.failed(cause));
  }
}
