package io.seqd.bench;

import com.sun.management.OperatingSystemMXBean;
import io.lettuce.core.RedisClient;
import io.lettuce.core.api.async.RedisAsyncCommands;
import io.seqd.client.SeqdClient;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Scanner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Function;

/** The benchmark's program, which clients/README.md describes. Both sides run the same loop. */
public final class Bench {
  private Bench() {}

  public static void main(String[] args) {
    switch (args[0]) {
      case "seqd" -> {
        try (SeqdClient seqd = SeqdClient.builder(args[1]).build()) {
          serve(seqd::nextAsync);
        }
      }
      case "lettuce" -> {
        try (RedisClient redis = RedisClient.create("redis://" + args[1])) {
          RedisAsyncCommands<String, String> commands = redis.connect().async();
          serve(commands::incr);
        }
      }
      default -> throw new IllegalArgumentException("the side is seqd or lettuce, not " + args[0]);
    }
  }

  private static void serve(Function<String, CompletionStage<?>> next) {
    OperatingSystemMXBean system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
    Scanner input = new Scanner(System.in, StandardCharsets.UTF_8);
    while (input.hasNext()) {
      int callers = input.nextInt();
      int keys = input.nextInt();
      long length = TimeUnit.MILLISECONDS.toNanos(input.nextLong());
      long cpu = system.getProcessCpuTime();
      long began = System.nanoTime();
      List<Caller> running = new ArrayList<>();
      while (running.size() < callers) {
        Caller caller = new Caller(next, keys, began + length);
        running.add(caller);
        caller.call();
      }
      long calls = running.stream().mapToLong(caller -> caller.done.join()).sum();
      System.out.println(calls + " " + (System.nanoTime() - began) + " " + (system.getProcessCpuTime() - cpu));
    }
  }

  /** Makes its next call from the callback of the last. */
  private static final class Caller implements BiConsumer<Object, Throwable> {
    private final CompletableFuture<Long> done = new CompletableFuture<>();
    private final Function<String, CompletionStage<?>> next;
    private final int keys;
    private final long until;
    private final char[] key;
    private long calls;

    Caller(Function<String, CompletionStage<?>> next, int keys, long until) {
      this.next = next;
      this.keys = keys;
      this.until = until;
      this.key = ("u:" + (keys - 1)).toCharArray();
    }

    void call() {
      int number = ThreadLocalRandom.current().nextInt(keys);
      for (int i = key.length - 1; i >= "u:".length(); i--) {
        key[i] = (char) ('0' + number % 10);
        number /= 10;
      }
      next.apply(new String(key)).whenComplete(this);
    }

    @Override
    public void accept(Object id, Throwable error) {
      calls++;
      if (error != null) {
        done.completeExceptionally(error);
      } else if (System.nanoTime() - until >= 0) {
        done.complete(calls);
      } else {
        call();
      }
    }
  }
}
