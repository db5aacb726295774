package dev.muster.core.support;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Remembers values under keys of several numbers. Looking one up allocates nothing. */
public final class Memo<V> {
  /** Past this many words of keys all is forgotten, so that memory stays bounded. */
  private static final int MAX_WORDS = 1 << 15;

  private static final class Key {
    long[] words = new long[8];
    int length;
    int hash;

    @Override
    public int hashCode() {
      return hash;
    }

    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Key key && Arrays.equals(words, 0, length, key.words, 0, key.length);
    }
  }

  private final Map<Key, V> values = new HashMap<>();
  private Key key = new Key();
  private int words;

  /** Starts a new key. */
  public Memo<V> key() {
    key.length = 0;
    key.hash = 0;
    return this;
  }

  @SuppressWarnings("EnumOrdinal") // Keys never leave the process.
  public Memo<V> and(Enum<?> constant) {
    return and(constant.ordinal());
  }

  public Memo<V> and(long word) {
    if (key.length == key.words.length) {
      key.words = Arrays.copyOf(key.words, 2 * key.length);
    }
    key.words[key.length++] = word;
    key.hash = 31 * key.hash + Long.hashCode(word);
    return this;
  }

  public @Nullable V get() {
    return values.get(key);
  }

  public void put(V value) {
    if (words > MAX_WORDS) {
      clear();
    }
    words += key.length;
    values.put(key, value);
    key = new Key();
  }

  public void clear() {
    values.clear();
    words = 0;
  }
}
