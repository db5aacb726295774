package dev.muster.core.rank;

import dev.muster.core.device.Processor;
import dev.muster.core.executor.CompiledCall;
import dev.muster.core.memory.Region;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A call whose arguments were good, with the memory that it uses. */
record CheckedCall(CompiledCall program, List<Operand> operands) {
  /**
   * Some of that memory.
   *
   * @param use for Muster's own memory
   * @param identity for any other, what the processor knew it by
   */
  record Operand(
      String name,
      long address,
      long bytes,
      boolean written,
      Region.@Nullable Use use,
      long identity) {}

  /** Whether other libraries' memory is still what it was. It may have been freed since. */
  boolean isCurrent(Processor processor) {
    for (int i = 0; i < operands.size(); i++) {
      Operand each = operands.get(i);
      if (each.use == null
          && processor.identify(each.address, each.bytes, each.written) != each.identity) {
        return false;
      }
    }
    return true;
  }

  /** Keeps Muster's memory from being released. If some is closed, it keeps none. */
  boolean hold() {
    boolean open = true;
    for (int i = 0; i < operands.size(); i++) {
      Region.Use use = operands.get(i).use;
      open &= use == null || use.hold();
    }
    if (!open) {
      cancel();
    }
    return open;
  }

  void cancel() {
    for (int i = 0; i < operands.size(); i++) {
      Region.Use use = operands.get(i).use;
      if (use != null) {
        use.cancel();
      }
    }
  }

  void noteWrites(long succeeded) {
    for (int i = 0; i < operands.size(); i++) {
      Operand each = operands.get(i);
      if (each.use != null && each.written) {
        each.use.write(each.address, each.bytes, succeeded);
      }
    }
  }

  /** See {@link Region.Use#release}. */
  void release(long ticket, long goodAt) {
    for (int i = 0; i < operands.size(); i++) {
      Region.Use use = operands.get(i).use;
      if (use != null) {
        use.release(ticket, goodAt);
      }
    }
  }
}
