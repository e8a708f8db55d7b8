package stock;

import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.redisson.Redisson;
import org.redisson.api.RAtomicLong;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.support.atomic.RedisAtomicLong;

final class AtomicLongs {
  private AtomicLongs() {}

  static Main.Client redisson(URI uri) {
    Config config = new Config();
    config.useSingleServer().setAddress(uri.toString());
    return play("redisson", Redisson.create(config));
  }

  static Main.Client redissonCluster(URI uri) {
    Config config = new Config();
    config.useClusterServers().addNodeAddress(uri.toString());
    return play("redisson-cluster", Redisson.create(config));
  }

  static Main.Client spring(URI uri) {
    return play("spring", new LettuceConnectionFactory(uri.getHost(), uri.getPort()));
  }

  static Main.Client springCluster(URI uri) {
    RedisClusterConfiguration config = new RedisClusterConfiguration(List.of(uri.getAuthority()));
    return play("spring-cluster", new LettuceConnectionFactory(config));
  }

  private static Main.Client play(String key, RedissonClient redisson) {
    RAtomicLong counter = redisson.getAtomicLong(key);
    List<Object> replies = new ArrayList<>();
    replies.add(counter.isExists());
    replies.add(counter.get());
    counter.set(40);
    replies.add(counter.incrementAndGet());
    replies.add(counter.getAndAdd(5));
    replies.add(counter.get());
    replies.add(counter.remainTimeToLive());
    replies.add(refusal(() -> counter.set(1), "would lower it"));
    replies.add(refusal(() -> counter.compareAndSet(46, 50), "it runs no scripts"));
    replies.add(refusal(() -> counter.expire(Duration.ofDays(1)), "it runs no scripts"));
    return new Main.Client(key, replies, name -> redisson.getAtomicLong(name).incrementAndGet());
  }

  private static Main.Client play(String key, LettuceConnectionFactory factory) {
    factory.start();
    RedisAtomicLong counter = new RedisAtomicLong(key, factory);
    List<Object> replies = new ArrayList<>();
    replies.add(counter.addAndGet(0));
    replies.add(refusal(counter::get, "no longer exist"));
    replies.add(new RedisAtomicLong(key, factory, 40).incrementAndGet());
    replies.add(new RedisAtomicLong(key, factory).getAndAdd(5));
    replies.add(counter.get());
    replies.add(counter.expire(Duration.ofDays(1)));
    replies.add(refusal(() -> counter.set(1), "would lower it"));
    replies.add(refusal(() -> counter.compareAndSet(46, 50), "watch"));
    return new Main.Client(
        key, replies, name -> new RedisAtomicLong(name, factory).incrementAndGet());
  }

  /** Says "refused" if the call fails, and its error or a cause of that gives the reason. */
  private static String refusal(Runnable call, String reason) {
    try {
      call.run();
      return "accepted";
    } catch (RuntimeException e) {
      for (Throwable cause = e; cause != null; cause = cause.getCause()) {
        if (String.valueOf(cause.getMessage()).toLowerCase(Locale.ROOT).contains(reason)) {
          return "refused";
        }
      }
      return e.toString();
    }
  }
}
