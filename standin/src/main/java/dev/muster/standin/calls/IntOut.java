package dev.muster.standin.calls;

import dev.muster.standin.client.Pointer;

/** Where a call puts a result of 32 bits. It is never null. */
public record IntOut(Pointer pointer) {
  void set(int value) {
    pointer.setInt(value);
  }

  void set(boolean value) {
    set(value ? 1 : 0);
  }
}
