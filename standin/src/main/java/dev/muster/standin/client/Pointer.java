package dev.muster.standin.client;

import dev.muster.standin.wire.ProgramChannel;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** An address in a program. Following one that leads nowhere throws {@link Wild}. */
public record Pointer(FileBytes memory, long address) {
  private static final int PAGE = 4096;

  /** A pointer that is null, or through which the real library would have crashed. */
  public static final class Wild extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final boolean isNull;

    Wild(long address) {
      super("0x" + Long.toHexString(address) + ", which is not mapped", null, false, false);
      this.isNull = address >= 0 && address < PAGE;
    }

    public boolean isNull() {
      return isNull;
    }
  }

  public boolean isNull() {
    return address == 0;
  }

  /** Throws if it is null, for a call that must not begin its work then. */
  public Pointer required() {
    if (isNull()) {
      throw new Wild(0);
    }
    return this;
  }

  public Pointer plus(long bytes) {
    return new Pointer(memory, address + bytes);
  }

  public byte[] read(int count) {
    byte[] bytes = new byte[count];
    if (!memory.read(address, MemorySegment.ofArray(bytes))) {
      throw new Wild(address);
    } else if (memory.isGone()) {
      throw new ProgramChannel.Closed();
    }
    return bytes;
  }

  public void write(byte[] bytes) {
    if (!memory.write(address, MemorySegment.ofArray(bytes))) {
      throw new Wild(address);
    }
  }

  /** Writes all of a struct, whatever its position. */
  public void write(ByteBuffer struct) {
    byte[] bytes = new byte[struct.capacity()];
    struct.get(0, bytes);
    write(bytes);
  }

  /** A copy of a struct. */
  public ByteBuffer struct(int bytes) {
    return ByteBuffer.wrap(read(bytes)).order(ByteOrder.LITTLE_ENDIAN);
  }

  /** A struct of zeros, to fill and {@link #write}. */
  public static ByteBuffer newStruct(int bytes) {
    return ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  public int getInt() {
    return struct(Integer.BYTES).getInt();
  }

  public long getLong() {
    return struct(Long.BYTES).getLong();
  }

  /** The pointer that is stored here. */
  public Pointer follow() {
    return new Pointer(memory, getLong());
  }

  public void setInt(int value) {
    write(newStruct(Integer.BYTES).putInt(value).array());
  }

  public void setLong(long value) {
    write(newStruct(Long.BYTES).putLong(value).array());
  }

  /** For a result that the caller need not ask for. */
  public void offerInt(int value) {
    if (!isNull()) {
      setInt(value);
    }
  }

  /** For a result that the caller need not ask for. */
  public void offerLong(long value) {
    if (!isNull()) {
      setLong(value);
    }
  }

  /** The bytes before the first zero. */
  public byte[] readToZero() {
    var text = new ByteArrayOutputStream();
    while (true) {
      Pointer next = plus(text.size());
      for (byte each : next.read(PAGE - (int) (next.address & (PAGE - 1)))) {
        if (each == 0) {
          return text.toByteArray();
        }
        text.write(each);
      }
    }
  }

  public String getText() {
    return new String(readToZero(), StandardCharsets.UTF_8);
  }

  /** Writes as much of a C string as fits in {@code room} bytes, which are at least 1. */
  public void setText(String text, int room) {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    int count = Math.min(bytes.length, room - 1);
    write(Arrays.copyOf(Arrays.copyOf(bytes, count), count + 1));
  }
}
