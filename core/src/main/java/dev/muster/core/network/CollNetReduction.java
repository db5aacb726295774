package dev.muster.core.network;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.platform.CollNetPlugin;
import dev.muster.platform.PlatformException;
import java.util.List;
import java.util.Optional;

/** A type and an operation, as NCCL numbers them. */
record CollNetReduction(int type, int op) {
  private static final List<String> TYPES =
      List.of(
          "INT8",
          "UINT8",
          "INT32",
          "UINT32",
          "INT64",
          "UINT64",
          "FLOAT16",
          "FLOAT32",
          "FLOAT64",
          "BFLOAT16");

  /** An average is left out: a network would divide by the hosts, and not by the ranks. */
  private static final List<String> OPS = List.of("SUM", "PRODUCT", "MAX", "MIN");

  static Optional<CollNetReduction> of(DataType type, ReduceOp op) {
    return Optional.of(new CollNetReduction(TYPES.indexOf(type.name()), OPS.indexOf(op.name())))
        .filter(reduction -> reduction.type >= 0 && reduction.op >= 0);
  }

  /** The set of those that a CollNet supports, by their {@link #bit}s. */
  static long supportedBy(CollNetPlugin collNet) {
    long supported = 0;
    for (int type = 0; type < TYPES.size(); type++) {
      for (int op = 0; op < OPS.size(); op++) {
        var reduction = new CollNetReduction(type, op);
        supported |= reduction.isSupportedBy(collNet) ? reduction.bit() : 0;
      }
    }
    return supported;
  }

  long bit() {
    return 1L << (type * OPS.size() + op);
  }

  private boolean isSupportedBy(CollNetPlugin collNet) {
    try {
      return collNet.supports(type, op);
    } catch (PlatformException e) {
      // A plugin may be older than a type, and call it an error.
      return false;
    }
  }
}
