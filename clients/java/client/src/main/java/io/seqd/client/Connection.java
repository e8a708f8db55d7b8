package io.seqd.client;

import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** A channel to one address, until its first failure. */
final class Connection {
  /** How long replies may still arrive after a failure. Giving up on them burns their IDs. */
  private static final int DRAIN_TICKS = Transport.ticks(2000);
  /** How long the preferred node may take to connect before the others are tried too. */
  private static final int HEAD_START_TICKS = Transport.ticks(500);
  private static final int CONNECT_TICKS = Transport.ticks(5000);

  final String address;
  final TakeStream takes = new TakeStream(this);

  private final Nodes nodes;
  private final ManagedChannel channel;
  private SeqdException failure;
  private int connectingTicks;
  private int retiredTicks;

  Connection(Nodes nodes, String address, ManagedChannel channel) {
    this.nodes = nodes;
    this.address = address;
    this.channel = channel;
  }

  ConnectivityState connect() {
    return retired() ? ConnectivityState.SHUTDOWN : channel.getState(true);
  }

  boolean hasHeadStart() {
    return !retired() && connectingTicks < HEAD_START_TICKS;
  }

  <I, O> ClientCall<I, O> newStream(MethodDescriptor<I, O> method) {
    return channel.newCall(method, CallOptions.DEFAULT);
  }

  /** Makes one attempt at a request. The node reads the deadline, and answers shortly before it with what it has. */
  <I, O> void unary(MethodDescriptor<I, O> method, I message, int millis, Request<?, ?> request, Consumer<O> onReply) {
    int patience = request.patience(millis);
    ClientCall<I, O> call =
        channel.newCall(method, CallOptions.DEFAULT.withDeadlineAfter(patience, TimeUnit.MILLISECONDS));
    call.start(new ClientCall.Listener<>() {
      private O reply;

      @Override
      public void onMessage(O received) {
        reply = received;
      }

      @Override
      public void onClose(Status status, Metadata trailers) {
        if (reply == null) {
          boolean silent = status.getCode() == Status.Code.DEADLINE_EXCEEDED && patience == millis;
          request.failed(judge(status, silent));
          return;
        }
        try {
          onReply.accept(reply);
        } catch (RuntimeException e) {
          request.failed(new SeqdException(SeqdException.Code.OTHER, address + " gave a malformed reply: " + e, e));
        }
      }
    }, new Metadata());
    call.request(1);
    call.sendMessage(message);
    call.halfClose();
  }

  /** Says why an RPC has ended, and retires the connection unless that was a working node's own answer. */
  SeqdException judge(Status status, boolean suspect) {
    SeqdException cause = SeqdException.of(address, status);
    if (!cause.mayRetry()) {
      return cause;
    }
    if (suspect || channel.getState(false) != ConnectivityState.READY) {
      retire(cause);
    }
    return retired() ? failure : cause;
  }

  private void retire(SeqdException cause) {
    if (!retired()) {
      failure = cause;
      channel.shutdown();
      nodes.failed(this, cause);
    }
  }

  /** Ends every RPC now. */
  void abandon(String reason) {
    retire(new SeqdException(SeqdException.Code.UNAVAILABLE, address + ": " + reason));
    channel.shutdownNow();
  }

  void tick() {
    ConnectivityState state = channel.getState(false);
    connectingTicks = state == ConnectivityState.READY || state == ConnectivityState.IDLE ? 0 : connectingTicks + 1;
    if (connectingTicks > CONNECT_TICKS) {
      abandon("cannot connect");
    } else if (takes.stalled()) {
      abandon("no answer");
    }
  }

  void drain() {
    retiredTicks++;
    if (retiredTicks == DRAIN_TICKS) {
      channel.shutdownNow();
    }
  }

  boolean retired() {
    return failure != null;
  }

  int retiredFor() {
    return retiredTicks;
  }

  boolean terminated() {
    return channel.isTerminated();
  }
}
