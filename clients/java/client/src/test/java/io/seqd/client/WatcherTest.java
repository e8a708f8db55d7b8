package io.seqd.client;

import static io.seqd.client.ScriptedNode.await;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.grpc.Status;
import io.seqd.v1.WatchResponse;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;

class WatcherTest extends Rig {
  private final BlockingQueue<Change> heard = new LinkedBlockingQueue<>();

  private static WatchResponse change(String key, long settled) {
    return WatchResponse.newBuilder().addChanges(io.seqd.v1.Change.newBuilder().setKey(key).setSettled(settled)
        .setState(io.seqd.v1.State.STATE_BEHIND)).build();
  }

  @Test
  void aSilentStreamIsReplacedWithTheLastCursors() throws Exception {
    client.watch(heard::add).add("k", 2);
    await(node.watches).replies().onNext(change("k", 5));
    assertEquals(new Change("k", 5, State.BEHIND), await(heard));
    assertEquals(List.of(5L), await(node.watches).request().getCursorsList());
  }

  @Test
  void aListenerThatBlocksHoldsNothingUpAndThenHearsTheLatest() throws Exception {
    var gate = new CompletableFuture<Void>();
    client.watch(change -> {
      heard.add(change);
      gate.join();
    }).add("k", 0);
    var stream = await(node.watches).replies();
    stream.onNext(change("k", 1));
    assertEquals(1, await(heard).settled());
    List.of(2, 9, 3).forEach(settled -> stream.onNext(change("k", settled)));
    stream.onError(Status.UNAVAILABLE.asException());
    assertEquals(List.of(9L), await(node.watches).request().getCursorsList());
    gate.complete(null);
    assertEquals(9, await(heard).settled());
  }

  @Test
  void aListenerThatThrowsEndsTheWatcher() throws Exception {
    var bug = new IllegalStateException();
    Watcher watcher = client.watch(change -> {
      throw bug;
    });
    watcher.add("k", 0);
    await(node.watches).replies().onNext(change("k", 1));
    assertSame(bug, assertThrows(ExecutionException.class, watcher.done()::get).getCause());
  }
}
