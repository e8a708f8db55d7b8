package io.seqd.client;

import static org.junit.jupiter.api.Assertions.assertNotNull;

import io.grpc.Server;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import io.seqd.v1.CommitRequest;
import io.seqd.v1.CommitResponse;
import io.seqd.v1.Failure;
import io.seqd.v1.SequenceServiceGrpc;
import io.seqd.v1.StreamRequest;
import io.seqd.v1.StreamResponse;
import io.seqd.v1.SyncRequest;
import io.seqd.v1.SyncResponse;
import io.seqd.v1.WatchRequest;
import io.seqd.v1.WatchResponse;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** A gRPC server whose every reply the test gives, for schedules that a real node cannot be made to follow. */
final class ScriptedNode extends SequenceServiceGrpc.SequenceServiceImplBase implements AutoCloseable {
  final BlockingQueue<Asked<StreamRequest, StreamResponse>> takes = new LinkedBlockingQueue<>();
  final BlockingQueue<Asked<CommitRequest, CommitResponse>> commits = new LinkedBlockingQueue<>();
  final BlockingQueue<Asked<SyncRequest, SyncResponse>> syncs = new LinkedBlockingQueue<>();
  final BlockingQueue<Asked<WatchRequest, WatchResponse>> watches = new LinkedBlockingQueue<>();
  private final Server server;

  record Asked<I, O>(I request, StreamObserver<O> replies) {
    void finish(O reply) {
      replies.onNext(reply);
      replies.onCompleted();
    }
  }

  ScriptedNode() {
    try {
      server = NettyServerBuilder.forAddress(new InetSocketAddress("127.0.0.1", 0)).addService(this).build().start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  String address() {
    return "127.0.0.1:" + server.getPort();
  }

  static <T> T await(BlockingQueue<T> queue) throws InterruptedException {
    T item = queue.poll(30, TimeUnit.SECONDS);
    assertNotNull(item, "nothing has arrived");
    return item;
  }

  /** Answers with these IDs, of which 0 stands for a key that has no owner. */
  static void answer(Asked<StreamRequest, StreamResponse> take, long... ids) {
    StreamResponse.Builder reply = StreamResponse.newBuilder().setTag(take.request().getTag());
    for (long id : ids) {
      if (id == 0) {
        reply.addFailures(Failure.newBuilder().setIndex(reply.getIdsCount()).setCode("UNAVAILABLE")
            .setMessage("no owner"));
      }
      reply.addIds(id);
    }
    take.replies().onNext(reply.build());
  }

  @Override
  public StreamObserver<StreamRequest> stream(StreamObserver<StreamResponse> replies) {
    return each(request -> takes.add(new Asked<>(request, replies)));
  }

  @Override
  public StreamObserver<WatchRequest> watch(StreamObserver<WatchResponse> replies) {
    replies.onNext(WatchResponse.getDefaultInstance());
    return each(request -> watches.add(new Asked<>(request, replies)));
  }

  @Override
  public void commit(CommitRequest request, StreamObserver<CommitResponse> reply) {
    commits.add(new Asked<>(request, reply));
  }

  @Override
  public void sync(SyncRequest request, StreamObserver<SyncResponse> reply) {
    syncs.add(new Asked<>(request, reply));
  }

  @Override
  public void close() {
    server.shutdownNow();
  }

  private static <T> StreamObserver<T> each(Consumer<T> onRequest) {
    return new StreamObserver<>() {
      @Override
      public void onNext(T request) {
        onRequest.accept(request);
      }

      @Override
      public void onError(Throwable error) {}

      @Override
      public void onCompleted() {}
    };
  }
}
