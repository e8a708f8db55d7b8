"""Drives the Redis port with redis-py. The README one folder up has the steps."""

import json
import sys
import time

from redis import Redis, RedisCluster
from redis.exceptions import RedisClusterException, RedisError

KEYS = 24
ATTEMPTS = 200


def play(key: str, client: Redis | RedisCluster) -> None:
    def send(*words: str | int) -> object:
        return client.execute_command(*words)  # type: ignore[no-untyped-call]

    pipeline = client.pipeline()
    pipeline.incr(key)
    pipeline.expire(key, 60)
    replies = [
        bool(client.exists(key)),
        client.setnx(key, 40),
        client.set(key, 50, nx=True),
        pipeline.execute()[0],
        send("SEQ.NEXT", key, "HOLD", 60_000),
        send("SEQ.COMMIT", key, 42),
        send("SEQ.SYNC", key, 41, "WAIT", 1000),
    ]
    generated = send("SEQ.GENERATE", "default")
    assert isinstance(generated, list)
    print(key, "replies", json.dumps([*replies, len(generated)]))


def take(client: RedisCluster, key: str, attempts: int) -> object:
    for _ in range(attempts - 1):
        try:
            return client.incr(key)
        except (RedisError, RedisClusterException) as error:
            print(key, "is tried again after", repr(error), file=sys.stderr)
            time.sleep(0.1)
    return client.incr(key)


def main(alone: str, seed: str) -> None:
    play("redis-py", Redis.from_url(f"redis://{alone}", decode_responses=True))
    name = "redis-py-cluster"
    cluster = RedisCluster.from_url(f"redis://{seed}", decode_responses=True)
    play(name, cluster)
    keys = [f"{name}:{i}" for i in range(KEYS)]
    print(name, "before", *(take(cluster, key, 1) for key in keys))
    print("ready", flush=True)
    sys.stdin.read()
    print(name, "after", *(take(cluster, key, ATTEMPTS) for key in keys))


if __name__ == "__main__":
    main(*sys.argv[1:])
