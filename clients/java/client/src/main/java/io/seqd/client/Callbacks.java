package io.seqd.client;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Runs the user's code away from the transport. One thread completes all the futures of a reply, which costs one
 * wake-up. If a callback blocks, further threads take over the rest, so it may even wait for another call.
 */
final class Callbacks {
  /** Beyond so many threads, more start only if nothing moves. The calls that may be pending bound those. */
  private static final int ENOUGH_THREADS = 64;
  private static final int THREADS_A_TICK = 8;

  private final ExecutorService threads = Executors.newCachedThreadPool(Transport.daemons("seqd-callback"));
  private final Queue<Runnable> queue = new ConcurrentLinkedQueue<>();
  private final AtomicInteger running = new AtomicInteger();
  private final AtomicBoolean starting = new AtomicBoolean();
  private Runnable headAtLastTick;
  private Mark mark = new Mark();

  /** Shows whether all that was queued before it has been started. */
  private static final class Mark implements Runnable {
    private boolean queued;
    private volatile boolean reached;

    @Override
    public void run() {
      reached = true;
    }
  }

  /** Queues a task, which {@link #flush} starts. */
  void add(Runnable task) {
    queue.add(task);
  }

  void flush() {
    if (!queue.isEmpty() && running.get() < ENOUGH_THREADS && !starting.get()) {
      starting.set(true);
      startThread();
    }
  }

  /** Gives a task that may run for long a thread of its own. */
  void runAlone(Runnable task) {
    threads.execute(task);
  }

  void tick() {
    Runnable head = queue.peek();
    boolean late = mark.queued && !mark.reached;
    if (head != null && late && (head == headAtLastTick || running.get() < ENOUGH_THREADS)) {
      for (int i = 0; i < THREADS_A_TICK; i++) {
        startThread();
      }
    } else if (head != null && !late) {
      mark = new Mark();
      mark.queued = true;
      queue.add(mark);
    }
    headAtLastTick = head;
    flush();
  }

  boolean isEmpty() {
    return queue.isEmpty();
  }

  void close() {
    threads.shutdown();
  }

  private void startThread() {
    running.incrementAndGet();
    threads.execute(() -> {
      starting.set(false);
      try {
        for (Runnable task = queue.poll(); task != null; task = queue.poll()) {
          task.run();
          // A callback's interrupt is no business of the next one.
          Thread.interrupted();
        }
      } finally {
        running.decrementAndGet();
      }
    });
  }
}
