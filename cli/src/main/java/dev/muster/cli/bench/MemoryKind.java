package dev.muster.cli.bench;

import java.util.Locale;

/** Where the operands lie. */
enum MemoryKind {
  /** In memory that the program allocated. */
  ORDINARY,
  /** In such memory, once it is registered. */
  REGISTERED,
  /** In Muster's buffers. */
  BUFFER;

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
