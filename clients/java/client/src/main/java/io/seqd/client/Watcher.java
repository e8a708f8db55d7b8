package io.seqd.client;

import io.grpc.Status;
import io.seqd.v1.WatchRequest;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * Follows the settled IDs of many keys over one stream. If its node fails or falls silent it goes on at another, and
 * misses nothing. It is safe for concurrent use.
 */
public final class Watcher implements AutoCloseable {
  /** A node does not queue a request of this many keys for memory. */
  private static final int REQUEST_KEYS = 1000;

  private final Transport transport;
  private final long timeoutNanos;
  private final Consumer<Change> listener;
  private final CompletableFuture<Void> done = new CompletableFuture<>();

  // The lock guards these. Each holds a key once at most, so a slow listener costs no more memory.
  private final Object lock = new Object();
  private final Map<String, Long> cursors = new HashMap<>();
  private final Map<String, Change> news = new LinkedHashMap<>();
  /** What the open stream has yet to be told. Null while there is none. */
  private Set<String> unsent;
  private boolean telling;
  private boolean ended;

  // These are the transport's.
  private WatchStream stream;
  private int failures;
  private Long unsupportedSince;

  Watcher(Transport transport, long timeoutNanos, Consumer<Change> listener) {
    this.transport = transport;
    this.timeoutNanos = timeoutNanos;
    this.listener = listener;
  }

  /**
   * Watches a key, for a reader that has everything up to the cursor. If the key is not current, that is reported at
   * once. Adding a key again replaces its cursor. This does not wait for a node.
   */
  public void add(String key, long cursor) {
    Limits.checkKey(key);
    Limits.checkCursor(cursor);
    synchronized (lock) {
      if (ended) {
        throw new SeqdException(SeqdException.Code.CLOSED, "the watcher has ended");
      }
      cursors.put(key, cursor);
      changed(key);
    }
  }

  /** Stops watching a key, if it is watched. */
  public void remove(String key) {
    synchronized (lock) {
      Long cursor = cursors.remove(key);
      if (cursor != null) {
        changed(key);
      }
    }
  }

  /**
   * Completes when the watcher has been closed. It fails if a node refuses the watcher, the client is closed, or the
   * listener throws. An outage does not end a watcher.
   */
  public CompletableFuture<Void> done() {
    return done.copy();
  }

  /** Ends the watcher. A call of the listener that has begun may still be running. */
  @Override
  public void close() {
    end(null);
  }

  private void changed(String key) {
    news.remove(key);
    if (unsent != null) {
      if (unsent.isEmpty()) {
        transport.execute(this::send);
      }
      unsent.add(key);
    }
  }

  void end(Throwable cause) {
    synchronized (lock) {
      if (ended) {
        return;
      }
      ended = true;
      cursors.clear();
      news.clear();
      unsent = null;
      transport.callbacks.runAlone(() -> {
        if (cause == null) {
          done.complete(null);
        } else {
          done.completeExceptionally(cause);
        }
      });
    }
    transport.remove(this);
    transport.execute(() -> {
      if (stream != null) {
        stream.cancel();
      }
    });
  }

  void tick() {
    if (stream == null) {
      connect();
    } else {
      stream.tick();
    }
  }

  void connect() {
    Connection via = stream == null && !hasEnded() ? transport.nodes.pick(failures) : null;
    if (via != null) {
      try {
        stream = new WatchStream(this, via);
      } catch (RuntimeException e) {
        end(e);
      }
    }
  }

  private boolean hasEnded() {
    synchronized (lock) {
      return ended;
    }
  }

  /** The node has accepted the stream. */
  void opened() {
    unsupportedSince = null;
    synchronized (lock) {
      unsent = ended ? null : new LinkedHashSet<>(cursors.keySet());
    }
    send();
  }

  void broken(SeqdException cause) {
    stream = null;
    failures++;
    synchronized (lock) {
      unsent = null;
    }
    // During an upgrade another node may have Watch.
    if (cause.is(Status.Code.UNIMPLEMENTED) && unsupportedSince == null) {
      unsupportedSince = System.nanoTime();
    }
    boolean hopeful = cause.is(Status.Code.UNIMPLEMENTED) && System.nanoTime() - unsupportedSince < timeoutNanos;
    if (!cause.mayRetry() && !hopeful) {
      end(cause);
    }
  }

  void send() {
    while (stream != null && stream.isReady()) {
      WatchRequest.Builder removals = WatchRequest.newBuilder().setRemove(true);
      WatchRequest.Builder additions = WatchRequest.newBuilder();
      synchronized (lock) {
        if (unsent == null || unsent.isEmpty()) {
          return;
        }
        Iterator<String> keys = unsent.iterator();
        for (int i = 0; i < REQUEST_KEYS && keys.hasNext(); i++) {
          String key = keys.next();
          keys.remove();
          if (cursors.containsKey(key)) {
            additions.addKeys(key).addCursors(cursors.get(key));
          } else {
            removals.addKeys(key);
          }
        }
      }
      // Removals go first, to make room.
      stream.send(removals.build());
      stream.send(additions.build());
    }
  }

  void hear(List<io.seqd.v1.Change> changes) {
    synchronized (lock) {
      changes.forEach(change -> judge(change.getKey(), change.getSettled(), State.of(change.getState())));
      if (!telling && !news.isEmpty()) {
        telling = true;
        transport.callbacks.runAlone(this::tell);
      }
    }
  }

  /** Judges a change by the key's present cursor, which may have been replaced while the change was on its way. */
  private void judge(String key, long settled, State state) {
    Long cursor = cursors.get(key);
    if (cursor == null || settled == cursor || settled < cursor && state != State.AHEAD) {
      return;
    }
    Change untold = news.get(key);
    State verdict = state;
    if (untold != null && untold.state() == State.AHEAD) {
      verdict = State.AHEAD;
    } else if (settled > cursor && state == State.AHEAD) {
      verdict = State.UNKNOWN;
    }
    cursors.put(key, settled);
    news.put(key, new Change(key, settled, verdict));
  }

  private void tell() {
    try {
      for (Change change = nextNews(); change != null; change = nextNews()) {
        listener.accept(change);
      }
    } catch (Throwable e) {
      end(e);
    }
  }

  private Change nextNews() {
    synchronized (lock) {
      telling = !news.isEmpty();
      return telling ? news.remove(news.keySet().iterator().next()) : null;
    }
  }
}
