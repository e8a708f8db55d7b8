package app;

import io.seqd.client.SeqdClient;
import io.seqd.client.SeqdException;
import io.seqd.client.spring.SeqdClientCustomizer;
import java.util.List;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;

/** A Spring Boot application that configures the client by its properties. */
@SpringBootApplication(proxyBeanMethods = false)
public final class Main {
  @Bean
  SeqdClientCustomizer customizer() {
    return builder -> System.out.println("customized");
  }

  public static void main(String[] args) {
    SeqdClient seqd;
    try (ConfigurableApplicationContext context = SpringApplication.run(Main.class, args)) {
      seqd = context.getBean(SeqdClient.class);
      System.out.println("committed " + seqd.write("u:1", id -> System.out.println("stored " + id)));
      printFailure(() -> seqd.nextBatch(List.of("a", "b", "c")));
    }
    printFailure(() -> seqd.next("u:1"));
  }

  private static void printFailure(Runnable call) {
    try {
      call.run();
    } catch (SeqdException e) {
      System.out.println(e.code());
    }
  }
}
