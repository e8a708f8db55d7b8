package io.seqd.client;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

class BuilderTest {
  private static void assertInvalid(Executable setting) {
    SeqdException refusal = assertThrows(SeqdException.class, setting);
    assertEquals(SeqdException.Code.INVALID, refusal.code());
    assertFalse(refusal.getMessage().contains("secret"));
  }

  @Test
  void badSettingsAreRefusedWithoutQuotingSecrets() {
    for (String address : List.of("", "localhost", "localhost:65536", "localhost:1,", "a_b:1",
        "grpc://me:secret@localhost:1")) {
      assertInvalid(() -> SeqdClient.builder(address));
    }
    SeqdClientBuilder builder = SeqdClient.builder("localhost:1");
    assertInvalid(() -> builder.token("secret\n"));
    assertInvalid(() -> builder.hold(Duration.ofSeconds(61)));
    assertInvalid(() -> builder.hold(Duration.ofNanos(1)));
    assertInvalid(() -> builder.timeout(Duration.ZERO));
    assertInvalid(() -> builder.maxPending(0));
  }

  @Test
  void everyFormOfAddressMakesAChannel() {
    // With no call, nothing is looked up or dialled.
    assertDoesNotThrow(() -> SeqdClient.builder("[::1]:1, localhost:2", "seqd-1:3", "dns:4", "unix:5").build().close());
  }
}
