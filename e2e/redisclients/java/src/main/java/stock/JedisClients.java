package stock;

import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import redis.clients.jedis.AbstractPipeline;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.Response;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.params.SetParams;
import redis.clients.jedis.util.SafeEncoder;

final class JedisClients {
  private JedisClients() {}

  static Main.Client standalone(URI uri) {
    return play("jedis", RedisClient.create(uri));
  }

  static Main.Client cluster(URI uri) {
    return play(
        "jedis-cluster", RedisClusterClient.create(new HostAndPort(uri.getHost(), uri.getPort())));
  }

  @SuppressWarnings("deprecation") // SETNX is what existing code sends
  private static Main.Client play(String key, UnifiedJedis jedis) {
    List<Object> replies = new ArrayList<>();
    replies.add(jedis.exists(key));
    replies.add(jedis.setnx(key, "40") == 1);
    replies.add(jedis.set(key, "50", SetParams.setParams().nx()));
    try (AbstractPipeline pipeline = jedis.pipelined()) {
      Response<Long> id = pipeline.incr(key);
      pipeline.expire(key, 60);
      pipeline.sync();
      replies.add(id.get());
    }
    replies.add(jedis.executeCommand(command("SEQ.NEXT", key).add("HOLD").add(60_000)));
    replies.add(jedis.executeCommand(command("SEQ.COMMIT", key).add(42)));
    Object synced = jedis.executeCommand(command("SEQ.SYNC", key).add(41).add("WAIT").add(1000));
    replies.add(SafeEncoder.encodeObject(synced));
    replies.add(((List<?>) jedis.executeCommand(command("SEQ.GENERATE", "default"))).size());
    return new Main.Client(key, replies, jedis::incr);
  }

  private static CommandArguments command(String name, String key) {
    return new CommandArguments(() -> SafeEncoder.encode(name)).key(key);
  }
}
