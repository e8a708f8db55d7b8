package io.seqd.client.spring;

import java.time.Duration;
import java.util.List;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.core.io.Resource;

/**
 * The {@code seqd.*} properties. One that is left out keeps the builder's default.
 *
 * @param addresses the nodes, each as host:port
 * @param token a bearer token
 * @param timeout bounds a call with all its retries
 * @param hold how long a write holds its ID
 * @param maxPending caps the keys that are pending in each kind of call
 * @param tls how to connect securely
 */
@ConfigurationProperties("seqd")
public record SeqdProperties(@DefaultValue("127.0.0.1:7400") List<String> addresses, String token, Duration timeout,
    Duration hold, Integer maxPending, @DefaultValue Tls tls) {

  /**
   * PEM files for TLS.
   *
   * @param enabled by default, whether a file is named
   * @param ca the authority to trust, in place of the JVM's
   * @param cert the client's certificate
   * @param key its key, in PKCS #8
   */
  public record Tls(Boolean enabled, Resource ca, Resource cert, Resource key) {}

  /** Leaves out the token. */
  @Override
  public String toString() {
    return "SeqdProperties" + addresses;
  }
}
