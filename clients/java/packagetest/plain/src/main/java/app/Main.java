package app;

import io.seqd.client.Change;
import io.seqd.client.Generator;
import io.seqd.client.SeqdClient;
import io.seqd.client.Watcher;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A program that has only the packaged client. */
public final class Main {
  private Main() {}

  public static void main(String[] args) {
    try (SeqdClient seqd = SeqdClient.builder(args[0]).token("w-secret").timeout(Duration.ofMinutes(1)).build()) {
      System.out.println(seqd.next("u:1"));
      System.out.println(seqd.nextAsync("u:1").join().value());

      CompletableFuture<Change> woken = new CompletableFuture<>();
      try (Watcher watcher = seqd.watch(woken::complete)) {
        watcher.add("u:1", 2);
        long id = seqd.write("u:1", held -> System.out.println("stored " + held));
        System.out.println("committed " + id + ", heard " + woken.join().settled());
      }
      seqd.syncBatch(List.of("u:1", "u:2"), List.of(1L, 0L)).all().forEach(System.out::println);

      Generator bills = seqd.generator("bills");
      System.out.println("bill " + bills.decode(bills.generate()).plainId());
    }
  }
}
