package io.seqd.client;

import static io.seqd.client.ScriptedNode.answer;
import static io.seqd.client.ScriptedNode.await;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.grpc.Status;
import io.seqd.client.SeqdException.Code;
import io.seqd.v1.CommitResponse;
import io.seqd.v1.Failure;
import java.io.IOException;
import java.sql.SQLTimeoutException;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;

class WriteTest extends Rig {
  private static final CommitResponse DONE = CommitResponse.getDefaultInstance();
  private final BlockingQueue<Long> stored = new LinkedBlockingQueue<>();

  private CompletableFuture<Long> write(String key) {
    return client.writeAsync(key, id -> CompletableFuture.completedFuture(stored.add(id)));
  }

  @Test
  void aResendKeepsItsIdempotencyKeyAndARenumberingDoesNot() throws Exception {
    var write = write("k");
    var lost = await(node.takes);
    String key = lost.request().getIdempotencyKey();
    assertFalse(key.isEmpty());
    lost.replies().onError(Status.UNAVAILABLE.asException());
    var resent = await(node.takes);
    assertEquals(key, resent.request().getIdempotencyKey());
    answer(resent, 1);
    await(node.commits).finish(DONE.toBuilder().addFailures(Failure.newBuilder().setCode("ABORTED")).build());

    var renumbered = await(node.takes);
    assertNotEquals(key, renumbered.request().getIdempotencyKey());
    answer(renumbered, 5);
    await(node.commits).finish(DONE);
    assertEquals(5, write.get());
    assertEquals(List.of(1L, 5L), List.copyOf(stored));
  }

  @Test
  void aWriteIsNotSentAgainUnderTheKeyThatGaveItsTwinAnId() throws Exception {
    together(() -> List.of(write("k"), write("k"), write("other")));
    var first = await(node.takes);
    answer(first, 0, 0, 3);
    var second = await(node.takes);
    assertEquals(first.request().getIdempotencyKey(), second.request().getIdempotencyKey());
    answer(second, 1, 0);
    assertNotEquals(first.request().getIdempotencyKey(), await(node.takes).request().getIdempotencyKey());
  }

  @Test
  void aStoreThatMayStillLandIsNotAborted() throws Exception {
    var timeout = new IllegalStateException(new SQLTimeoutException());
    var write = client.writeAsync("slow", id -> CompletableFuture.failedFuture(timeout));
    answer(await(node.takes), 1);
    assertSame(timeout, assertThrows(ExecutionException.class, write::get).getCause());
    assertTrue(node.commits.isEmpty());
  }

  @Test
  void aBlockingWriteStoresOnItsOwnThreadAndThrowsWhatTheStoreDid() throws Exception {
    var full = new IOException("the disk is full");
    var write = new FutureTask<>(() -> client.write("k", id -> {
      assertEquals("writer", Thread.currentThread().getName());
      throw full;
    }));
    new Thread(write, "writer").start();
    answer(await(node.takes), 4);
    var abort = await(node.commits);
    assertTrue(abort.request().getAbort());
    assertEquals(List.of(4L), abort.request().getIdsList());
    abort.finish(DONE);
    assertSame(full, assertThrows(ExecutionException.class, write::get).getCause());
  }

  @Test
  void aBatchRefusesAKeyThatRepeats() {
    assertFails(Code.INVALID, client.writeBatchAsync(List.of("k", "k"), CompletableFuture::completedFuture));
  }
}
