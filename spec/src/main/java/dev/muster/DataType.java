package dev.muster;

/** The type of the elements that a collective combines. */
public enum DataType {
  /** IEEE 754 single precision. */
  FLOAT32(4);

  private final int bytes;

  DataType(int bytes) {
    this.bytes = bytes;
  }

  /** The size of one element. */
  public int bytes() {
    return bytes;
  }
}
