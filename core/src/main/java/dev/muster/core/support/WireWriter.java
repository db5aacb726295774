package dev.muster.core.support;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;

/** Writes what {@link WireReader} reads: big-endian numbers, and bytes after their length. */
public final class WireWriter {
  private static final int MAX_TEXT_CHARS = 1000;

  private ByteBuffer buffer = ByteBuffer.allocate(128);

  public WireWriter putInt(int value) {
    room(Integer.BYTES).putInt(value);
    return this;
  }

  public WireWriter putLong(long value) {
    room(Long.BYTES).putLong(value);
    return this;
  }

  public WireWriter putFlag(boolean value) {
    return putInt(value ? 1 : 0);
  }

  public WireWriter putBytes(byte[] value) {
    room(Integer.BYTES + value.length).putInt(value.length).put(value);
    return this;
  }

  public WireWriter putInts(int[] values) {
    ByteBuffer bytes = ByteBuffer.allocate(values.length * Integer.BYTES);
    bytes.asIntBuffer().put(values);
    return putBytes(bytes.array());
  }

  /** Cuts text short, so that no message about a failure is too long to send. */
  public WireWriter putText(String value) {
    return putBytes(
        value
            .substring(0, Math.min(value.length(), MAX_TEXT_CHARS))
            .getBytes(StandardCharsets.UTF_8));
  }

  public WireWriter putTexts(List<String> values) {
    putInt(values.size());
    values.forEach(this::putText);
    return this;
  }

  public WireWriter putBits(BitSet bits) {
    return putBytes(bits.toByteArray());
  }

  public WireWriter putEnum(Enum<?> value) {
    return putText(value.name());
  }

  public byte[] toBytes() {
    return Arrays.copyOf(buffer.array(), buffer.position());
  }

  private ByteBuffer room(int bytes) {
    if (buffer.remaining() < bytes) {
      buffer = ByteBuffer.allocate(2 * buffer.position() + bytes).put(buffer.flip());
    }
    return buffer;
  }
}
