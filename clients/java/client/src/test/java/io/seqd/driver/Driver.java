package io.seqd.driver;

import io.grpc.TlsChannelCredentials;
import io.seqd.client.Batch;
import io.seqd.client.Decoded;
import io.seqd.client.Generated;
import io.seqd.client.Id;
import io.seqd.client.SeqdClient;
import io.seqd.client.SeqdClientBuilder;
import io.seqd.client.SeqdException;
import io.seqd.client.SyncResult;
import io.seqd.client.Watcher;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The scenarios' driver, which clients/README.md describes. It uses the blocking calls, which use the others. */
public final class Driver {
  private final PrintStream output = new PrintStream(System.out, true, StandardCharsets.UTF_8);
  private final Map<String, SeqdClient> clients = new ConcurrentHashMap<>();
  private final Map<String, Watching> watchers = new ConcurrentHashMap<>();
  private final Map<String, CompletableFuture<String>> verdicts = new ConcurrentHashMap<>();

  /** An empty change stands for the watcher's end. */
  private record Watching(Watcher watcher, BlockingQueue<String> changes) {}

  private static final class StoreFailed extends Exception {
    private static final long serialVersionUID = 1L;
  }

  private Driver() {}

  public static void main(String[] args) throws IOException {
    new Driver().serve(new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)));
  }

  private void serve(BufferedReader input) throws IOException {
    ExecutorService threads = Executors.newCachedThreadPool();
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      List<String> words = List.of(line.split(" ", -1));
      if (words.get(1).equals("stored")) {
        verdicts.remove(words.get(0)).complete(words.get(2));
      } else {
        threads.execute(() -> output.println(words.get(0) + " " + reply(words).replace('\n', ' ')));
      }
    }
    verdicts.values().forEach(verdict -> verdict.complete("fail"));
    clients.values().forEach(SeqdClient::close);
    threads.shutdown();
  }

  private String reply(List<String> words) {
    String verb = words.get(1);
    String name = words.get(2);
    List<String> args = words.subList(3, words.size());
    try {
      if (verb.equals("open")) {
        clients.put(name, open(args));
        return "ok";
      }
      return "ok " + (watchers.containsKey(name)
          ? drive(watchers.get(name), verb, args) : call(words.get(0), clients.get(name), verb, args));
    } catch (ExecutionException e) {
      return "error " + kind(e.getCause()) + " " + e.getCause();
    } catch (Exception e) {
      return "error " + kind(e) + " " + e;
    }
  }

  private static SeqdClient open(List<String> args) throws IOException {
    Map<String, String> settings = args.stream().skip(1).map(setting -> setting.split("=", 2))
        .collect(Collectors.toMap(pair -> pair[0], pair -> pair[1]));
    SeqdClientBuilder builder = SeqdClient.builder(args.get(0)).token(settings.getOrDefault("token", ""))
        .hold(millis(settings.get("hold"))).timeout(millis(settings.get("timeout")));
    if (settings.containsKey("ca")) {
      TlsChannelCredentials.Builder tls = TlsChannelCredentials.newBuilder().trustManager(new File(settings.get("ca")));
      if (settings.containsKey("cert")) {
        tls.keyManager(new File(settings.get("cert")), new File(settings.get("key")));
      }
      builder.tls(tls.build());
    }
    return builder.build();
  }

  private Object call(String tag, SeqdClient client, String verb, List<String> args) throws StoreFailed {
    String first = args.isEmpty() ? "" : args.get(0);
    return switch (verb) {
      case "next" -> client.next(first).value();
      case "nextn" -> client.nextN(first, Integer.parseInt(args.get(1))).value();
      case "batch" -> each(client.nextBatch(args), Id::value);
      case "write" -> client.write(first, id -> store(tag, Map.of(first, id)));
      case "writebatch" -> each(client.writeBatch(args, ids -> store(tag, ids)), id -> id);
      case "jumped" -> {
        Id id = client.next(first);
        yield words(id.value(), id.jumped());
      }
      case "sync" -> {
        long cursor = Long.parseLong(args.get(1));
        Duration wait = millis(args.get(2));
        SyncResult result = wait.isZero() ? client.sync(first, cursor) : client.syncWait(first, cursor, wait);
        yield words(result.state(), result.max(), result.settled(), result.exact());
      }
      case "generate" -> {
        Generated made = client.generator(first).generateBatch(Integer.parseInt(args.get(1)));
        yield words(Stream.concat(made.ids().stream(), made.uuids().stream()).toArray());
      }
      case "decode" -> {
        Decoded fields = client.generator(first).decode(Long.parseLong(args.get(1)));
        yield words(fields.time().orElseThrow().toEpochMilli(),
            fields.datacenter(), fields.worker(), fields.shard(), fields.sequence());
      }
      case "watch" -> {
        BlockingQueue<String> changes = new LinkedBlockingQueue<>();
        Watcher watcher = client.watch(change -> changes.add(words(change.key(), change.settled(), change.state())));
        watcher.done().whenComplete((none, error) -> changes.add(""));
        watchers.put(first, new Watching(watcher, changes));
        yield "";
      }
      case "close" -> {
        client.close();
        yield "";
      }
      default -> throw new IllegalArgumentException("a client cannot " + verb);
    };
  }

  private void store(String tag, Map<String, Long> ids) throws StoreFailed {
    CompletableFuture<String> verdict = new CompletableFuture<>();
    verdicts.put(tag, verdict);
    output.println(tag + " store " + words(ids.keySet().stream().map(key -> words(key, ids.get(key))).toArray()));
    if (!verdict.join().equals("ok")) {
      throw new StoreFailed();
    }
  }

  private static String drive(Watching watching, String verb, List<String> args)
      throws InterruptedException, ExecutionException {
    switch (verb) {
      case "add" -> watching.watcher().add(args.get(0), Long.parseLong(args.get(1)));
      case "close" -> watching.watcher().close();
      case "remove" -> {
        watching.watcher().remove(args.get(0));
        watching.changes().removeIf(change -> change.startsWith(args.get(0) + " "));
      }
      case "changes" -> {
        String change = watching.changes().take();
        if (change.isEmpty()) {
          watching.changes().add(change);
          watching.watcher().done().get();
          // After a clean close, this is how a watcher says that it is closed.
          watching.watcher().add("any", 0);
        }
        return change;
      }
      default -> throw new IllegalArgumentException("a watcher cannot " + verb);
    }
    return "";
  }

  private static <T> String each(Batch<T> batch, Function<T, Long> id) {
    return words(IntStream.range(0, batch.size())
        .mapToObj(i -> batch.failures().containsKey(i) ? "!" + kind(batch.failures().get(i)) : id.apply(batch.get(i)))
        .toArray());
  }

  private static String kind(Throwable error) {
    if (error instanceof SeqdException failure) {
      return failure.code().name().toLowerCase(Locale.ROOT);
    }
    return error instanceof StoreFailed ? "store" : "other";
  }

  private static Duration millis(String word) {
    return Duration.ofMillis(Long.parseLong(word));
  }

  private static String words(Object... words) {
    return Stream.of(words).map(String::valueOf).collect(Collectors.joining(" "));
  }
}
