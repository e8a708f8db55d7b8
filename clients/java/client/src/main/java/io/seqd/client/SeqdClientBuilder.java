package io.seqd.client;

import io.grpc.ChannelCredentials;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.stub.MetadataUtils;
import io.seqd.client.SeqdException.Code;
import java.net.URI;
import java.net.URISyntaxException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.function.BiFunction;
import java.util.function.Consumer;

/** Sets up a {@link SeqdClient}. A bad setting throws {@link SeqdException} at once. */
public final class SeqdClientBuilder {
  private static final int MAX_PORT = 65_535;
  /** Room for 100,000 UUIDs. */
  private static final int MAX_REPLY_BYTES = 16 << 20;

  private final List<String> addresses;
  private final Metadata headers = new Metadata();
  private ChannelCredentials credentials = InsecureChannelCredentials.create();
  private Consumer<ManagedChannelBuilder<?>> customizer = channel -> { };
  private Duration timeout = Duration.ofSeconds(15);
  private Duration hold = Duration.ofSeconds(5);
  private int maxPending = 200_000;

  SeqdClientBuilder(String... given) {
    addresses = Arrays.stream(String.join(",", given).split(",", -1)).map(String::strip).distinct().toList();
    addresses.forEach(SeqdClientBuilder::checkAddress);
  }

  private static void checkAddress(String address) {
    if (address.chars().anyMatch(c -> "@/?#".indexOf(c) >= 0)) {
      // A URL may hold a password, so it is not quoted.
      throw new SeqdException(Code.INVALID, "an address looks like a URL; write host:port, such as 127.0.0.1:7400");
    }
    String problem = "the address \"" + address + "\" is not host:port, such as 127.0.0.1:7400";
    try {
      int port = new URI("//" + address).parseServerAuthority().getPort();
      if (port < 1 || port > MAX_PORT) {
        throw new SeqdException(Code.INVALID, problem);
      }
    } catch (URISyntaxException e) {
      throw new SeqdException(Code.INVALID, problem + " (" + e.getReason() + ")");
    }
  }

  /** Sends a bearer token with every call. Without {@link #tls} it travels in the clear. */
  public SeqdClientBuilder token(String token) {
    if (token.chars().anyMatch(c -> c < ' ' || c > '~')) {
      throw new SeqdException(Code.INVALID, "the token must be printable ASCII; look for a trailing newline");
    }
    Metadata.Key<String> name = Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);
    headers.discardAll(name);
    if (!token.isEmpty()) {
      headers.put(name, "Bearer " + token);
    }
    return this;
  }

  /** Connects with these credentials, such as {@link io.grpc.TlsChannelCredentials}. */
  public SeqdClientBuilder tls(ChannelCredentials tls) {
    credentials = Objects.requireNonNull(tls, "tls");
    return this;
  }

  /** Bounds a call with all its retries. The default of 15 seconds is enough to ride out a failover. */
  public SeqdClientBuilder timeout(Duration value) {
    Limits.checkTimeout(value);
    timeout = value;
    return this;
  }

  /**
   * Sets for how long a write holds its ID, from 1 millisecond to 1 minute. The default is 5 seconds. A write that
   * takes longer is renumbered, and a writer that dies keeps its key's readers waiting this long.
   */
  public SeqdClientBuilder hold(Duration value) {
    Limits.checkRange("hold", value, Duration.ofMillis(1), Limits.MAX_HOLD);
    hold = value;
    return this;
  }

  /** Caps the keys that are pending in each kind of call, beyond which calls are refused. The default is 200,000. */
  public SeqdClientBuilder maxPending(int keys) {
    if (keys < 1) {
      throw new SeqdException(Code.INVALID, "maxPending is " + keys + "; it must be at least 1");
    }
    maxPending = keys;
    return this;
  }

  /** Changes each gRPC channel before it is built, as to add an interceptor. An interceptor must not block. */
  public SeqdClientBuilder channel(Consumer<ManagedChannelBuilder<?>> change) {
    customizer = customizer.andThen(change);
    return this;
  }

  /** Returns the client, whose first call connects. */
  public SeqdClient build() {
    return new SeqdClient(new Transport(addresses, dialer(), (int) hold.toMillis(), maxPending), timeout);
  }

  /** Copies the settings, since channels are made for as long as the client lives. */
  private BiFunction<String, Executor, ManagedChannel> dialer() {
    ChannelCredentials security = credentials;
    Consumer<ManagedChannelBuilder<?>> change = customizer;
    Metadata extra = new Metadata();
    extra.merge(headers);
    return (address, transport) -> {
      // Without the scheme, gRPC would take a host named "unix" for one.
      String target = "dns:///" + address.replace("[", "%5B").replace("]", "%5D");
      ManagedChannelBuilder<?> channel = Grpc.newChannelBuilder(target, security)
          .maxInboundMessageSize(MAX_REPLY_BYTES)
          .intercept(MetadataUtils.newAttachHeadersInterceptor(extra));
      change.accept(channel);
      // The lanes do the retrying, and rely on hearing of every RPC on the transport's thread.
      return channel.disableRetry().executor(transport).build();
    };
  }
}
