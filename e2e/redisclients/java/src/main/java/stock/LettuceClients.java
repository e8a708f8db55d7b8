package stock;

import io.lettuce.core.RedisClient;
import io.lettuce.core.SetArgs;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.api.StatefulRedisClusterConnection;
import io.lettuce.core.cluster.api.sync.RedisClusterCommands;
import io.lettuce.core.dynamic.Commands;
import io.lettuce.core.dynamic.RedisCommandFactory;
import io.lettuce.core.dynamic.annotation.Command;
import io.lettuce.core.dynamic.annotation.Key;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;

final class LettuceClients {
  /** Lettuce checks these against what COMMAND says. */
  public interface Seq extends Commands {
    @Command("SEQ.NEXT ?0 HOLD ?1")
    long next(@Key String key, long holdMillis);

    @Command("SEQ.COMMIT")
    long commit(@Key String key, long id);

    @Command("SEQ.SYNC ?0 ?1 WAIT ?2")
    List<Object> sync(@Key String key, long cursor, long waitMillis);

    @Command("SEQ.GENERATE")
    List<String> generate(@Key String name);
  }

  private LettuceClients() {}

  static Main.Client standalone(URI uri) {
    StatefulRedisConnection<String, String> c = RedisClient.create(uri.toString()).connect();
    return play("lettuce", c, c.sync());
  }

  static Main.Client cluster(URI uri) {
    StatefulRedisClusterConnection<String, String> c =
        RedisClusterClient.create(uri.toString()).connect();
    return play("lettuce-cluster", c, c.sync());
  }

  @SuppressWarnings("deprecation") // SETNX is what existing code sends
  private static Main.Client play(
      String key,
      StatefulConnection<String, String> connection,
      RedisClusterCommands<String, String> redis) {
    List<Object> replies = new ArrayList<>();
    replies.add(redis.exists(key) == 1);
    replies.add(redis.setnx(key, "40"));
    replies.add(redis.set(key, "50", SetArgs.Builder.nx()));
    replies.add(redis.incr(key));
    redis.expire(key, 60);
    Seq seq = new RedisCommandFactory(connection).getCommands(Seq.class);
    replies.add(seq.next(key, 60_000));
    replies.add(seq.commit(key, 42));
    replies.add(seq.sync(key, 41, 1000));
    replies.add(seq.generate("default").size());
    return new Main.Client(key, replies, redis::incr);
  }
}
