package io.seqd.client;

import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Chooses among the addresses. It stays with one node for as long as that answers, which keeps requests large. */
final class Nodes {
  /** How long an address is left alone after a failure, which paces the attempts in an outage. */
  private static final int REST_TICKS = Transport.ticks(100);

  private final Function<String, ManagedChannel> dial;
  private final List<Connection> current = new ArrayList<>();
  private final List<Connection> draining = new ArrayList<>();
  private int preferred;
  private SeqdException lastFailure;
  private boolean closed;

  Nodes(List<String> addresses, Function<String, ManagedChannel> dial) {
    this.dial = dial;
    addresses.forEach(address -> current.add(new Connection(this, address, dial.apply(address))));
  }

  /**
   * Returns the first node that is ready, starting so many after the preferred one. A node that hangs never gets
   * ready, as that takes a handshake. Failing that, it returns one that cannot be reached, whose error says why. With
   * null, ask again after a tick.
   */
  Connection pick(int skip) {
    Connection unreachable = null;
    for (int i = 0; i < current.size() && !closed; i++) {
      Connection connection = current.get(Math.floorMod(preferred + skip + i, current.size()));
      ConnectivityState state = connection.connect();
      if (state == ConnectivityState.READY) {
        return connection;
      }
      if (state == ConnectivityState.TRANSIENT_FAILURE) {
        unreachable = unreachable == null ? connection : unreachable;
      } else if (i == 0 && skip == 0 && connection.hasHeadStart()) {
        return null;
      }
    }
    return unreachable;
  }

  /** A node that could answer what others have declined is the better one. */
  void answered(Connection via, int refusals) {
    lastFailure = null;
    if (refusals > 0 && !via.retired()) {
      preferred = current.indexOf(via);
    }
  }

  void failed(Connection connection, SeqdException cause) {
    lastFailure = cause;
    draining.add(connection);
    if (current.get(preferred) == connection) {
      preferred = (preferred + 1) % current.size();
    }
  }

  SeqdException timedOut(SeqdException lastCause) {
    SeqdException cause = lastCause == null ? lastFailure : lastCause;
    return new SeqdException(SeqdException.Code.UNAVAILABLE,
        "timed out: " + (cause == null ? "no node has answered" : cause.getMessage()), cause);
  }

  void tick() {
    draining.forEach(Connection::drain);
    for (int i = 0; i < current.size() && !closed; i++) {
      Connection connection = current.get(i);
      if (!connection.retired()) {
        connection.tick();
      } else if (connection.retiredFor() > REST_TICKS) {
        // A new channel looks the name up again, forgets gRPC's backoff, and may find another node behind a balancer.
        current.set(i, new Connection(this, connection.address, dial.apply(connection.address)));
      }
    }
    draining.removeIf(connection -> connection.terminated() && connection.retiredFor() > REST_TICKS);
  }

  void close() {
    closed = true;
    current.forEach(connection -> connection.abandon("the client is closed"));
    draining.forEach(connection -> connection.abandon("the client is closed"));
  }

  boolean terminated() {
    return draining.stream().allMatch(Connection::terminated);
  }
}
