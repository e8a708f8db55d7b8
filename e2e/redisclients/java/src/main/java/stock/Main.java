package stock;

import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.ToLongFunction;

/** Drives the Redis port with Java's stock clients. e2e/redisclients/README.md has the steps. */
public final class Main {
  private static final int KEYS = 24;
  private static final int ATTEMPTS = 200;

  /** A connected client, what its scenario was answered, and its way to take an ID. */
  record Client(String name, List<?> replies, ToLongFunction<String> incr) {}

  private Main() {}

  /** Takes the addresses of a standalone node, and of one node of a cluster. */
  public static void main(String[] args) {
    // The clients' threads would otherwise keep the JVM alive.
    try {
      run(URI.create("redis://" + args[0]), URI.create("redis://" + args[1]));
    } catch (IOException | RuntimeException e) {
      e.printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }

  private static void run(URI alone, URI seed) throws IOException {
    List<Client> clustered =
        List.of(
            JedisClients.cluster(seed),
            LettuceClients.cluster(seed),
            AtomicLongs.redissonCluster(seed),
            AtomicLongs.springCluster(seed));
    List<Client> all = new ArrayList<>(clustered);
    all.add(JedisClients.standalone(alone));
    all.add(LettuceClients.standalone(alone));
    all.add(AtomicLongs.redisson(alone));
    all.add(AtomicLongs.spring(alone));
    for (Client client : all) {
      System.out.println(client.name() + " replies " + client.replies());
    }
    takeIds(clustered, "before", 1);
    System.out.println("ready");
    System.in.readAllBytes();
    takeIds(clustered, "after", ATTEMPTS);
  }

  private static void takeIds(List<Client> clients, String round, int attempts) {
    clients.stream()
        .map(client -> CompletableFuture.supplyAsync(() -> takeIds(client, round, attempts)))
        .toList()
        .forEach(line -> System.out.println(line.join()));
  }

  private static String takeIds(Client client, String round, int attempts) {
    StringJoiner line = new StringJoiner(" ").add(client.name()).add(round);
    for (int i = 0; i < KEYS; i++) {
      line.add(Long.toString(take(client, client.name() + ":" + i, attempts)));
    }
    return line.toString();
  }

  private static long take(Client client, String key, int attempts) {
    for (int attempt = 1; attempt < attempts; attempt++) {
      try {
        return client.incr().applyAsLong(key);
      } catch (RuntimeException e) {
        System.err.println(key + " is tried again after " + e);
        LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
      }
    }
    return client.incr().applyAsLong(key);
  }
}
