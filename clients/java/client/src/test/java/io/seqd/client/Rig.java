package io.seqd.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;

/** A client of one scripted node. */
@Timeout(60)
abstract class Rig {
  final ScriptedNode node = new ScriptedNode();
  final SeqdClient client = SeqdClient.builder(node.address()).timeout(Duration.ofMinutes(1)).maxPending(5000).build();

  @AfterEach
  void stop() {
    client.close();
    node.close();
  }

  /** Makes calls while the transport is held still, so that it finds them all waiting. */
  <T> T together(Supplier<T> calls) {
    return CompletableFuture.supplyAsync(calls, client.transport).join();
  }

  static SeqdException assertFails(SeqdException.Code code, CompletableFuture<?> call) {
    Throwable cause = assertThrows(ExecutionException.class, call::get).getCause();
    SeqdException failure = assertInstanceOf(SeqdException.class, cause);
    assertEquals(code, failure.code(), failure.getMessage());
    return failure;
  }
}
