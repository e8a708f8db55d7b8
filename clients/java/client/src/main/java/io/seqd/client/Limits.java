package io.seqd.client;

import io.seqd.client.SeqdException.Code;
import java.time.Duration;
import java.util.List;

/** A node refuses a bad request whole. So each call is checked here, before it can spoil one that it shares. */
final class Limits {
  static final Duration MAX_HOLD = Duration.ofMinutes(1);
  private static final Duration MAX_WAIT = Duration.ofMinutes(1);
  private static final Duration MAX_TIMEOUT = Duration.ofDays(365);
  private static final int MAX_KEY_BYTES = 512;
  private static final int MAX_BATCH = 100_000;

  private Limits() {}

  static void checkKey(String key) {
    String problem = problemOf(key);
    if (problem != null) {
      throw new SeqdException(Code.INVALID, "the key " + problem);
    }
  }

  /** Returns a copy, which the caller cannot change under the call. */
  static List<String> checkKeys(List<String> keys) {
    String[] copy = keys.toArray(String[]::new);
    if (copy.length > MAX_BATCH) {
      throw new SeqdException(Code.LIMIT, "the batch has " + copy.length + " keys; the most is " + MAX_BATCH);
    }
    for (int i = 0; i < copy.length; i++) {
      String problem = problemOf(copy[i]);
      if (problem != null) {
        throw new SeqdException(Code.INVALID, "the key at index " + i + " " + problem);
      }
    }
    return List.of(copy);
  }

  private static String problemOf(String key) {
    if (key == null) {
      return "is null";
    }
    long bytes = 0;
    int at = 0;
    while (at < key.length()) {
      int point = key.codePointAt(at);
      if (point >= Character.MIN_SURROGATE && point <= Character.MAX_SURROGATE) {
        // It would be sent as '?', and so name another key.
        return "has half of a surrogate pair, which UTF-8 cannot carry";
      }
      bytes += point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
      at += Character.charCount(point);
    }
    return bytes >= 1 && bytes <= MAX_KEY_BYTES ? null : "has " + bytes + " bytes; it must have 1 to " + MAX_KEY_BYTES;
  }

  static void checkCursor(Long cursor) {
    if (cursor == null || cursor < 0) {
      throw new SeqdException(Code.INVALID, "the cursor is " + cursor + "; it must be 0 or more");
    }
  }

  static void checkCount(int count) {
    if (count < 1 || count > MAX_BATCH) {
      Code code = count < 1 ? Code.INVALID : Code.LIMIT;
      throw new SeqdException(code, "the count is " + count + "; it must be 1 to " + MAX_BATCH);
    }
  }

  static void checkWait(Duration wait) {
    checkRange("wait", wait, Duration.ZERO, MAX_WAIT);
  }

  static void checkTimeout(Duration timeout) {
    checkRange("timeout", timeout, Duration.ofMillis(1), MAX_TIMEOUT);
  }

  static void checkRange(String name, Duration value, Duration least, Duration most) {
    if (value == null || value.compareTo(least) < 0 || value.compareTo(most) > 0) {
      throw new SeqdException(Code.INVALID, "the " + name + " is " + value + "; it must be " + least + " to " + most);
    }
  }
}
