package io.seqd.client;

import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import io.seqd.v1.SequenceServiceGrpc;
import io.seqd.v1.WatchRequest;
import io.seqd.v1.WatchResponse;

/** One Watch RPC of a watcher. */
final class WatchStream extends ClientCall.Listener<WatchResponse> {
  /** Three of a node's pulses. */
  private static final int SILENCE_TICKS = Transport.ticks(3000);

  private final Watcher watcher;
  private final Connection via;
  private final ClientCall<WatchRequest, WatchResponse> call;
  private boolean heard;
  private boolean cancelled;
  private int silentTicks;

  WatchStream(Watcher watcher, Connection via) {
    this.watcher = watcher;
    this.via = via;
    call = via.newStream(SequenceServiceGrpc.getWatchMethod());
    call.start(this, new Metadata());
    call.request(1);
  }

  boolean isReady() {
    return !cancelled && call.isReady();
  }

  void send(WatchRequest request) {
    if (request.getKeysCount() > 0) {
      call.sendMessage(request);
    }
  }

  void tick() {
    silentTicks++;
    if (silentTicks == SILENCE_TICKS) {
      via.abandon("the watch has fallen silent");
    }
  }

  void cancel() {
    cancelled = true;
    call.cancel("the watcher has ended", null);
  }

  @Override
  public void onReady() {
    watcher.send();
  }

  @Override
  public void onMessage(WatchResponse response) {
    silentTicks = 0;
    if (!heard) {
      heard = true;
      watcher.opened();
    }
    watcher.hear(response.getChangesList());
    call.request(1);
  }

  @Override
  public void onClose(Status status, Metadata trailers) {
    watcher.broken(via.judge(status, false));
  }
}
