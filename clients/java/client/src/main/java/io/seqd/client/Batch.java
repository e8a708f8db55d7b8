package io.seqd.client;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * The outcome for each key of a call, by its position. A batch is not atomic: some keys may fail while others succeed.
 *
 * @param <T> what a key that succeeded has
 */
public final class Batch<T> {
  private final List<T> values;
  private final SortedMap<Integer, SeqdException> failures = new TreeMap<>();

  Batch(int size) {
    values = new ArrayList<>(Collections.nCopies(size, null));
  }

  /** Returns the number of keys. */
  public int size() {
    return values.size();
  }

  /** Returns one key's result, or throws its failure. */
  public T get(int index) {
    if (failures.containsKey(index)) {
      throw failures.get(index);
    }
    return values.get(index);
  }

  /** Returns every key's result, or throws the first failure. */
  public List<T> all() {
    if (!failures.isEmpty()) {
      throw failures.get(failures.firstKey());
    }
    return Collections.unmodifiableList(values);
  }

  /** Returns the failures by position. */
  public SortedMap<Integer, SeqdException> failures() {
    return Collections.unmodifiableSortedMap(failures);
  }

  @Override
  public String toString() {
    return "Batch[values=" + values + ", failures=" + failures + "]";
  }

  void set(int index, T value) {
    values.set(index, value);
  }

  void fail(int index, SeqdException failure) {
    failures.put(index, failure);
  }

  /**
   * Sorts the results of each key that repeats. They are out of order when one request has overtaken another. All
   * were taken during the call, so any of them may stand in any place.
   */
  Batch<T> orderRepeats(List<String> keys, Comparator<T> order) {
    Map<String, Queue<T>> taken = new HashMap<>();
    for (int i = 0; i < size(); i++) {
      if (values.get(i) != null) {
        taken.computeIfAbsent(keys.get(i), key -> new PriorityQueue<>(1, order)).add(values.get(i));
      }
    }
    for (int i = 0; i < size(); i++) {
      if (values.get(i) != null) {
        values.set(i, taken.get(keys.get(i)).remove());
      }
    }
    return this;
  }
}
