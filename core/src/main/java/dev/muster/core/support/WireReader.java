package dev.muster.core.support;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Function;

/** Reads what {@link WireWriter} wrote, and trusts none of it. */
public final class WireReader {
  /** Bytes that Muster did not write. */
  public static final class Malformed extends RuntimeException {
    private static final long serialVersionUID = 1;

    public Malformed(String what) {
      super("malformed message: " + what);
    }
  }

  private final ByteBuffer buffer;

  public WireReader(byte[] bytes) {
    this.buffer = ByteBuffer.wrap(bytes);
  }

  public int getInt() {
    return holding(Integer.BYTES).getInt();
  }

  public long getLong() {
    return holding(Long.BYTES).getLong();
  }

  public boolean getFlag() {
    return getInt() != 0;
  }

  public byte[] getBytes() {
    int length = getInt();
    ByteBuffer source = holding(length);
    byte[] value = new byte[length];
    source.get(value);
    return value;
  }

  public int[] getInts() {
    byte[] bytes = getBytes();
    int[] values = new int[bytes.length / Integer.BYTES];
    ByteBuffer.wrap(bytes).asIntBuffer().get(values);
    return values;
  }

  public boolean hasMore() {
    return buffer.hasRemaining();
  }

  public String getText() {
    return new String(getBytes(), StandardCharsets.UTF_8);
  }

  public List<String> getTexts() {
    return getList(WireReader::getText);
  }

  /** A count, and then so many elements. */
  public <T> List<T> getList(Function<WireReader, T> element) {
    List<T> list = new ArrayList<>();
    for (int left = getInt(); left > 0; left--) {
      list.add(element.apply(this));
    }
    return list;
  }

  public BitSet getBits() {
    return BitSet.valueOf(getBytes());
  }

  public <E extends Enum<E>> E getEnum(E[] values) {
    String name = getText();
    for (E value : values) {
      if (value.name().equals(name)) {
        return value;
      }
    }
    throw new Malformed("an unknown constant");
  }

  private ByteBuffer holding(int bytes) {
    if (bytes < 0 || buffer.remaining() < bytes) {
      throw new Malformed("cut short");
    }
    return buffer;
  }
}
