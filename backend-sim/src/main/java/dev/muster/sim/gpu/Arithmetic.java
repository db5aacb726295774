package dev.muster.sim.gpu;

import dev.muster.ReduceOp;
import dev.muster.platform.Step;
import dev.muster.sim.memory.BadAccess;
import java.lang.foreign.MemorySegment;

/** The steps that move data. */
final class Arithmetic {
  private static final int CHUNK_WORDS = 4096;

  private Arithmetic() {}

  static void copy(DeviceBus bus, Step.Copy copy) {
    BadAccess.checkAligned(copy.to(), 4);
    BadAccess.checkAligned(copy.from(), 4);
    var buffer = MemorySegment.ofArray(new int[(int) Math.min(CHUNK_WORDS, copy.bytes() / 4)]);
    for (long done = 0; done < copy.bytes(); done += buffer.byteSize()) {
      MemorySegment part = buffer.asSlice(0, Math.min(buffer.byteSize(), copy.bytes() - done));
      bus.read(copy.from() + done, part, DeviceBus.By.KERNEL);
      bus.write(copy.to() + done, part, DeviceBus.By.KERNEL);
    }
  }

  static void reduce(DeviceBus bus, Step.Reduce reduce) {
    reduce.to().forEach(address -> BadAccess.checkAligned(address, reduce.type().bytes()));
    reduce.from().forEach(address -> BadAccess.checkAligned(address, reduce.type().bytes()));
    switch (reduce.type()) {
      case FLOAT32 -> reduceFloats(bus, reduce);
    }
  }

  private static void reduceFloats(DeviceBus bus, Step.Reduce reduce) {
    float[] result = new float[(int) Math.min(CHUNK_WORDS, reduce.count())];
    float[] operand = new float[result.length];
    for (long done = 0; done < reduce.count(); done += result.length) {
      int count = (int) Math.min(result.length, reduce.count() - done);
      long offset = done * Float.BYTES;
      bus.read(reduce.from().getFirst() + offset, first(count, result), DeviceBus.By.KERNEL);
      for (long source : reduce.from().subList(1, reduce.from().size())) {
        bus.read(source + offset, first(count, operand), DeviceBus.By.KERNEL);
        combine(reduce.op(), result, operand, count);
      }
      for (long target : reduce.to()) {
        bus.write(target + offset, first(count, result), DeviceBus.By.KERNEL);
      }
    }
  }

  private static void combine(ReduceOp op, float[] result, float[] operand, int count) {
    switch (op) {
      case SUM -> {
        for (int i = 0; i < count; i++) {
          result[i] += operand[i];
        }
      }
    }
  }

  private static MemorySegment first(int count, float[] values) {
    return MemorySegment.ofArray(values).asSlice(0, (long) count * Float.BYTES);
  }
}
