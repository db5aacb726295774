package dev.muster.platform;

import java.util.HexFormat;

/**
 * The 64 opaque bytes by which another process opens an allocation.
 *
 * @param hex the bytes as 128 hexadecimal digits
 */
public record IpcHandle(String hex) {
  /** The size of a handle. */
  public static final int BYTES = 64;

  /** Checks the length. */
  public IpcHandle {
    if (hex.length() != 2 * BYTES) {
      throw new IllegalArgumentException("an IPC handle has " + BYTES + " bytes");
    }
  }

  /** The handle with these bytes. */
  public static IpcHandle of(byte[] bytes) {
    return new IpcHandle(HexFormat.of().formatHex(bytes));
  }

  /** A copy of the bytes. */
  public byte[] bytes() {
    return HexFormat.of().parseHex(hex);
  }
}
