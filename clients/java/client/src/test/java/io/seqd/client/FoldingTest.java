package io.seqd.client;

import static io.seqd.client.ScriptedNode.answer;
import static io.seqd.client.ScriptedNode.await;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.seqd.client.SeqdException.Code;
import io.seqd.v1.StreamResponse;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class FoldingTest extends Rig {
  private List<CompletableFuture<Id>> takeTogether(String... keys) {
    return together(() -> Stream.of(keys).map(client::nextAsync).toList());
  }

  @Test
  void callsShareARequestThatNoBadOrCancelledOneJoins() throws Exception {
    var calls = together(() -> {
      client.nextAsync("cancelled").cancel(false);
      return Stream.of("a", "", "half \ud83d", null, "😀".repeat(129), "b").map(client::nextAsync).toList();
    });
    var take = await(node.takes);
    assertEquals(List.of("a", "b"), take.request().getKeysList());
    take.replies().onNext(
        StreamResponse.newBuilder().setTag(take.request().getTag()).addIds(4).addIds(9).addJumped(1).build());
    assertEquals(new Id(4, false), calls.get(0).get());
    assertEquals(new Id(9, true), calls.get(5).get());
    calls.subList(1, 5).forEach(call -> assertFails(Code.INVALID, call));
  }

  @Test
  void aCallNeverSharesARequestThatWasSentBeforeIt() throws Exception {
    var early = client.nextAsync("k");
    var first = await(node.takes);
    var late = client.nextAsync("k");
    var second = await(node.takes);
    answer(first, 1);
    assertEquals(1, early.get().value());
    assertFalse(late.isDone());
    answer(second, 7);
    assertEquals(7, late.get().value());
  }

  @Test
  void syncsShareARequest() throws Exception {
    together(() -> List.of(client.syncAsync("a", 3), client.syncAsync("bad", -1), client.syncAsync("b", 5)));
    assertEquals(List.of(3L, 5L), await(node.syncs).request().getCursorsList());
  }

  @Test
  void whileAKeyHasNoOwnerOthersAreHurriedAndItIsRetriedApart() throws Exception {
    var calls = takeTogether("dead", "live");
    var first = await(node.takes);
    assertEquals(250, first.request().getTimeoutMs());
    answer(first, 0, 1);
    assertEquals(1, calls.get(1).get().value());
    var retry = await(node.takes).request();
    assertEquals(List.of("dead"), retry.getKeysList());
    assertEquals(250, retry.getTimeoutMs());

    takeTogether("a", "b");
    var hurried = await(node.takes).request();
    assertEquals(List.of("a", "b"), hurried.getKeysList());
    assertEquals(50, hurried.getTimeoutMs());
  }

  @Test
  void aNodeThatHangsIsLeftForTheNext() throws Exception {
    try (var other = new ScriptedNode(); var taker = SeqdClient.builder(node.address(), other.address()).build();
        var reader = SeqdClient.builder(node.address(), other.address()).build()) {
      var call = taker.nextAsync("k");
      reader.syncAsync("k", 3);
      assertEquals(List.of(3L), await(other.syncs).request().getCursorsList());
      answer(await(other.takes), 8);
      assertEquals(8, call.get().value());
    }
  }

  @Test
  void aRepeatedKeyGetsIncreasingIdsThoughOneWasSentAgain() throws Exception {
    var batch = client.nextBatchAsync(List.of("k", "other", "k"));
    answer(await(node.takes), 0, 3, 5);
    answer(await(node.takes), 6);
    assertEquals(List.of(5L, 3L, 6L), batch.get().all().stream().map(Id::value).toList());
  }

  @Test
  void aKeyThatOneNodeDeclinesIsTriedOnAnother() throws Exception {
    try (var other = new ScriptedNode(); var both = SeqdClient.builder(node.address(), other.address()).build()) {
      var call = both.nextAsync("k");
      while (other.takes.isEmpty()) {
        var take = node.takes.poll(10, TimeUnit.MILLISECONDS);
        if (take != null) {
          answer(take, 0);
        }
      }
      answer(await(other.takes), 8);
      assertEquals(8, call.get().value());
    }
  }

  @Test
  void aReplyThatDoesNotFitFailsItsCalls() throws Exception {
    var calls = takeTogether("a", "b");
    answer(await(node.takes), 1);
    calls.forEach(call -> assertFails(Code.OTHER, call));
  }

  @Test
  void theQueueIsBoundedAndEmptiedByTimeouts() throws Exception {
    var hasty = client.withTimeout(Duration.ofMillis(1));
    var calls = together(() -> List.of(hasty.nextBatchAsync(Collections.nCopies(5000, "k")), hasty.nextAsync("k")));
    assertFails(Code.LIMIT, calls.get(1));
    var batch = (Batch<?>) calls.get(0).get();
    assertEquals(5000, batch.failures().size());
    assertEquals(Code.UNAVAILABLE, assertThrows(SeqdException.class, batch::all).code());
    assertFails(Code.UNAVAILABLE, hasty.nextAsync("k"));
  }

  @Test
  void callbacksMayWaitForEachOtherAndForNewCalls() throws Exception {
    int callers = 100;
    var allBegun = new CountDownLatch(callers);
    var nested = takeTogether(Collections.nCopies(callers, "k").toArray(String[]::new)).stream()
        .map(call -> call.thenApply(id -> {
          allBegun.countDown();
          return client.next("nested").value();
        })).toList();
    answer(await(node.takes), LongStream.rangeClosed(1, callers).toArray());
    long issued = 0;
    // The first is never answered before every callback is blocked.
    allBegun.await();
    while (issued < callers) {
      var take = await(node.takes);
      answer(take, LongStream.rangeClosed(issued + 1, issued + take.request().getKeysCount()).toArray());
      issued += take.request().getKeysCount();
    }
    assertEquals(callers, nested.stream().map(CompletableFuture::join).distinct().count());
  }

  @Test
  void closeFailsCallsAndLeavesNoThread() throws Exception {
    var call = client.nextAsync("k");
    await(node.takes);
    client.close();
    assertFails(Code.CLOSED, call);
    assertFails(Code.CLOSED, client.nextAsync("k"));
    assertEquals(Code.CLOSED, assertThrows(SeqdException.class, () -> client.watch(change -> { })).code());
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (thread.getName().startsWith("seqd-")) {
        thread.join(30_000);
        assertFalse(thread.isAlive(), thread.getName());
      }
    }
  }

  @Test
  void anInterruptEndsABlockingCall() {
    Thread.currentThread().interrupt();
    assertEquals(Code.INTERRUPTED, assertThrows(SeqdException.class, () -> client.next("k")).code());
    assertTrue(Thread.interrupted());
  }
}
