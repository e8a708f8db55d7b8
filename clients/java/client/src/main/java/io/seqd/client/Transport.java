package io.seqd.client;

import io.grpc.ManagedChannel;
import io.seqd.client.Exchanges.KeyAt;
import io.seqd.client.Exchanges.Wait;
import io.seqd.client.Lane.Shape;
import io.seqd.v1.DecodeRequest;
import io.seqd.v1.GenerateRequest;
import io.seqd.v1.NextRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;

/**
 * The thread that owns every request, connection and stream. It never blocks, and runs no callback of the user's.
 * It counts silence in ticks, so that a pause of this process is not held against a node.
 */
final class Transport implements Executor {
  private static final int TICK_MILLIS = 20;
  /** Longer than from one refusal of a key to the next. */
  private static final int TROUBLE_TICKS = ticks(1500);
  /** A node polls for each request that waits, so a lane sends it only so many. */
  private static final int FOLDED_WIDTH = 64;
  private static final int ALONE_WIDTH = 512;
  /** Each takes one of the 10,000 streams that a node allows a connection. */
  private static final int MAX_WAITS = 4096;
  private static final int CLOSE_SECONDS = 5;

  final Callbacks callbacks = new Callbacks();
  final Nodes nodes;
  final Lane<String, Id> next;
  final Lane<String, Id> held;
  final Lane<KeyAt, Boolean> commit;
  final Lane<KeyAt, Boolean> abort;
  final Lane<KeyAt, SyncResult> sync;
  final Lane<Wait, SyncResult> waits;
  final Lane<NextRequest, Id> range;
  final Lane<GenerateRequest, Long> number;
  final Lane<GenerateRequest, Generated> generate;
  final Lane<DecodeRequest, Decoded> decode;

  private final ScheduledThreadPoolExecutor thread =
      new ScheduledThreadPoolExecutor(1, daemons("seqd-transport"), new ThreadPoolExecutor.DiscardPolicy());
  private final List<Lane<?, ?>> lanes = new ArrayList<>();
  private final Set<Watcher> watchers = ConcurrentHashMap.newKeySet();
  private volatile boolean closing;
  private int troubleTicks;

  Transport(List<String> addresses, BiFunction<String, Executor, ManagedChannel> dial, int holdMillis, int capacity) {
    nodes = new Nodes(addresses, address -> dial.apply(address, this));
    Shape folded = new Shape(true, FOLDED_WIDTH, capacity);
    Shape alone = new Shape(false, ALONE_WIDTH, capacity);
    next = lane(folded, (via, request) -> via.takes.send(request, 0));
    held = lane(folded, (via, request) -> via.takes.send(request, holdMillis));
    commit = lane(folded, (via, request) -> Exchanges.endHolds(via, request, false));
    abort = lane(folded, (via, request) -> Exchanges.endHolds(via, request, true));
    sync = lane(folded, Exchanges::sync);
    waits = lane(new Shape(false, MAX_WAITS, Math.min(capacity, MAX_WAITS)), Exchanges::syncWait);
    range = lane(alone, Exchanges::range);
    number = lane(alone, Exchanges::number);
    generate = lane(alone, Exchanges::generate);
    decode = lane(alone, Exchanges::decode);
    thread.scheduleWithFixedDelay(this::tick, TICK_MILLIS, TICK_MILLIS, TimeUnit.MILLISECONDS);
  }

  static int ticks(int millis) {
    return millis / TICK_MILLIS;
  }

  static ThreadFactory daemons(String name) {
    return task -> {
      Thread made = new Thread(task, name);
      made.setDaemon(true);
      return made;
    };
  }

  private <Q, R> Lane<Q, R> lane(Shape shape, BiConsumer<Connection, Request<Q, R>> exchange) {
    Lane<Q, R> lane = new Lane<>(this, shape, exchange);
    lanes.add(lane);
    return lane;
  }

  @Override
  public void execute(Runnable task) {
    thread.execute(task);
  }

  void keysRefused() {
    troubleTicks = TROUBLE_TICKS;
  }

  /** Whether a node has lately failed to reach the owner of some keys. */
  boolean keysInTrouble() {
    return troubleTicks > 0;
  }

  synchronized void add(Watcher watcher) {
    if (closing) {
      throw SeqdException.closed();
    }
    watchers.add(watcher);
    execute(watcher::connect);
  }

  void remove(Watcher watcher) {
    watchers.remove(watcher);
  }

  private void tick() {
    // Read once: the lanes must have seen it before the thread may stop.
    boolean last = closing;
    if (last) {
      nodes.close();
      watchers.forEach(watcher -> watcher.end(SeqdException.closed()));
    }
    troubleTicks = Math.max(0, troubleTicks - 1);
    nodes.tick();
    lanes.forEach(Lane::tick);
    watchers.forEach(Watcher::tick);
    callbacks.tick();
    if (last && nodes.terminated() && callbacks.isEmpty()) {
      callbacks.close();
      thread.shutdown();
    }
  }

  boolean closing() {
    return closing;
  }

  void close() {
    synchronized (this) {
      lanes.forEach(Lane::close);
      closing = true;
    }
    try {
      thread.awaitTermination(CLOSE_SECONDS, TimeUnit.SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
