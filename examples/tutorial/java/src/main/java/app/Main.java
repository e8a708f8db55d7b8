package app;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.seqd.client.Change;
import io.seqd.client.SeqdClient;
import io.seqd.client.SeqdException;
import io.seqd.client.State;
import io.seqd.client.SyncResult;
import io.seqd.client.Watcher;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** The tutorial's backend sends, syncs and pushes messages. */
public final class Main {
  record Message(long id, String uid, String text) {}

  private final SeqdClient seqd;
  private final Watcher watcher;
  private final Map<String, Map<String, Message>> inboxes = new HashMap<>(); // by key, then by UID
  private final Map<String, Set<BlockingQueue<String>>> devices = new HashMap<>();

  private Main(String addresses) {
    seqd = SeqdClient.builder(addresses).build();
    watcher = seqd.watch(this::wakeDevices);
  }

  synchronized void store(String key, Message message) {
    inboxes.computeIfAbsent(key, k -> new HashMap<>())
        .merge(message.uid(), message, (old, given) -> given.id() > old.id() ? given : old);
  }

  synchronized List<Message> fetch(String key, long after, long upTo) {
    return inboxes.getOrDefault(key, Map.of()).values().stream()
        .filter(m -> after < m.id() && m.id() <= upTo)
        .sorted(Comparator.comparingLong(Message::id))
        .toList();
  }

  long send(String key, String uid, String text) {
    return seqd.write(key, id -> store(key, new Message(id, uid, text)));
  }

  record Page(State state, long cursor, List<Message> messages) {}

  Page sync(String key, long cursor) {
    SyncResult r = seqd.sync(key, cursor);
    return new Page(r.state(), Math.max(cursor, r.settled()), fetch(key, cursor, r.settled()));
  }

  synchronized void wakeDevices(Change change) {
    // A full queue has a wake-up waiting.
    devices.getOrDefault(change.key(), Set.of()).forEach(device -> device.offer("data: sync\n\n"));
  }

  synchronized void join(String key, BlockingQueue<String> device) {
    watcher.add(key, 0);
    devices.computeIfAbsent(key, k -> new HashSet<>()).add(device);
  }

  synchronized void leave(String key, BlockingQueue<String> device) {
    devices.get(key).remove(device);
    if (devices.get(key).isEmpty()) {
      devices.remove(key);
      watcher.remove(key);
    }
  }

  void push(HttpExchange http, String key) throws IOException {
    BlockingQueue<String> device = new ArrayBlockingQueue<>(1);
    join(key, device);
    try {
      http.getResponseHeaders().set("Content-Type", "text/event-stream");
      http.sendResponseHeaders(200, 0);
      while (true) {
        http.getResponseBody().flush();
        // Only a write finds out that the device has left, so an idle one is sent empty lines.
        String event = device.poll(15, TimeUnit.SECONDS);
        http.getResponseBody().write((event == null ? "\n" : event).getBytes(UTF_8));
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      leave(key, device);
    }
  }

  static void reply(HttpExchange http, int status, Object value) throws IOException {
    http.getResponseHeaders().set("Content-Type", "application/json");
    http.sendResponseHeaders(status, 0);
    http.getResponseBody().write((new Gson().toJson(value) + "\n").getBytes(UTF_8));
  }

  void route(HttpExchange http) throws IOException {
    String[] path = http.getRequestURI().getPath().split("/");
    String route = http.getRequestMethod() + " " + (path.length > 1 ? path[1] : "");
    try {
      if (route.equals("POST send") && path.length == 4) {
        reply(http, 200, send(path[2], path[3], new String(http.getRequestBody().readAllBytes(), UTF_8)));
      } else if (route.equals("GET sync") && path.length == 4) {
        reply(http, 200, sync(path[2], Long.parseLong(path[3])));
      } else if (route.equals("GET push") && path.length == 3) {
        push(http, path[2]);
      } else {
        reply(http, 404, "not found");
      }
    } catch (NumberFormatException e) {
      reply(http, 400, "the cursor must be a whole number");
    } catch (SeqdException e) {
      reply(http, e.code() == SeqdException.Code.INVALID ? 400 : 503, e.getMessage());
    } finally {
      http.close();
    }
  }

  public static void main(String[] args) throws IOException {
    Main backend = new Main(args[0]);
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[1])), 0);
    server.setExecutor(Executors.newCachedThreadPool());
    server.createContext("/", backend::route);
    server.start();
    try {
      backend.watcher.done().join(); // throws if a node refuses the watcher
    } finally {
      server.stop(0);
    }
  }
}
