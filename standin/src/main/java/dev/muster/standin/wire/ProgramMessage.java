package dev.muster.standin.wire;

import java.util.Arrays;

/** What a program sent: a call, or a {@link Notice}. */
public final class ProgramMessage {
  /** The most arguments of a function. */
  public static final int WORDS = 12;

  /** The most frames of a stack. */
  public static final int FRAMES = 40;

  private final long[] packet;
  private final int descriptor;

  ProgramMessage(long[] packet, int descriptor) {
    this.packet = packet;
    this.descriptor = descriptor;
  }

  /** A function's number, or a notice's. */
  public long kind() {
    return packet[0];
  }

  public boolean is(Notice notice) {
    return kind() == notice.number();
  }

  public long word(int index) {
    return packet[1 + index];
  }

  /** The return addresses, innermost first. */
  public long[] frames() {
    return Arrays.copyOfRange(packet, 1 + WORDS, packet.length);
  }

  /** The descriptor that came with it, or -1. */
  public int descriptor() {
    return descriptor;
  }
}
