package io.seqd.client.spring;

import io.grpc.ChannelCredentials;
import io.grpc.TlsChannelCredentials;
import io.seqd.client.SeqdClient;
import io.seqd.client.SeqdClientBuilder;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Optional;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.core.io.Resource;

/** Gives an application that has none a {@link SeqdClient}, which is closed with its context. */
@AutoConfiguration
@EnableConfigurationProperties(SeqdProperties.class)
public final class SeqdAutoConfiguration {
  @Bean
  @ConditionalOnMissingBean
  SeqdClient seqdClient(SeqdProperties properties, ObjectProvider<SeqdClientCustomizer> customizers)
      throws IOException {
    SeqdClientBuilder builder = SeqdClient.builder(properties.addresses().toArray(String[]::new));
    Optional.ofNullable(properties.token()).ifPresent(builder::token);
    Optional.ofNullable(properties.timeout()).ifPresent(builder::timeout);
    Optional.ofNullable(properties.hold()).ifPresent(builder::hold);
    Optional.ofNullable(properties.maxPending()).ifPresent(builder::maxPending);
    SeqdProperties.Tls tls = properties.tls();
    if (tls.enabled() == null ? tls.ca() != null || tls.cert() != null || tls.key() != null : tls.enabled()) {
      builder.tls(credentials(tls));
    }
    customizers.orderedStream().forEach(customizer -> customizer.customize(builder));
    return builder.build();
  }

  private static ChannelCredentials credentials(SeqdProperties.Tls tls) throws IOException {
    if ((tls.cert() == null) != (tls.key() == null)) {
      throw new IllegalArgumentException("set both seqd.tls.cert and seqd.tls.key, or neither");
    }
    TlsChannelCredentials.Builder credentials = TlsChannelCredentials.newBuilder();
    if (tls.ca() != null) {
      credentials.trustManager(read(tls.ca()));
    }
    if (tls.cert() != null) {
      credentials.keyManager(read(tls.cert()), read(tls.key()));
    }
    return credentials.build();
  }

  private static InputStream read(Resource file) throws IOException {
    return new ByteArrayInputStream(file.getContentAsByteArray());
  }
}
