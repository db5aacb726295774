package dev.muster.standin.calls;

import dev.muster.standin.client.Pointer;

/** Where a call puts a result of 64 bits. It is never null. */
public record LongOut(Pointer pointer) {
  void set(long value) {
    pointer.setLong(value);
  }
}
