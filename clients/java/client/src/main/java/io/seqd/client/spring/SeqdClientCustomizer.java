package io.seqd.client.spring;

import io.seqd.client.SeqdClientBuilder;

/** A bean that changes the auto-configured client, after the properties have been applied. */
@FunctionalInterface
public interface SeqdClientCustomizer {
  /** Changes the builder. */
  void customize(SeqdClientBuilder builder);
}
