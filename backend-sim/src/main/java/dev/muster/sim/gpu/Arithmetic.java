package dev.muster.sim.gpu;

import dev.muster.platform.Step;
import dev.muster.platform.internal.Reducer;
import dev.muster.sim.memory.BadAccess;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** The steps that move data, a chunk at a time. */
final class Arithmetic {
  private static final int CHUNK = 4096;

  private Arithmetic() {}

  static void copy(DeviceBus bus, Step.Copy copy) {
    var buffer = MemorySegment.ofArray(new byte[(int) Math.min(4 * CHUNK, copy.bytes())]);
    for (long done = 0; done < copy.bytes(); done += buffer.byteSize()) {
      MemorySegment part = buffer.asSlice(0, Math.min(buffer.byteSize(), copy.bytes() - done));
      bus.read(copy.from() + done, part, DeviceBus.By.KERNEL);
      for (long target : copy.to()) {
        bus.write(target + done, part, DeviceBus.By.KERNEL);
      }
    }
  }

  static void swap(DeviceBus bus, Step.Swap swap) {
    for (long done = 0; done < swap.bytes(); done += CHUNK) {
      int bytes = (int) Math.min(CHUNK, swap.bytes() - done);
      var one = MemorySegment.ofArray(new byte[bytes]);
      var other = MemorySegment.ofArray(new byte[bytes]);
      bus.read(swap.one() + done, one, DeviceBus.By.KERNEL);
      bus.read(swap.other() + done, other, DeviceBus.By.KERNEL);
      bus.write(swap.one() + done, other, DeviceBus.By.KERNEL);
      bus.write(swap.other() + done, one, DeviceBus.By.KERNEL);
    }
  }

  static void reduce(DeviceBus bus, Reducer reducer, Step.Reduce reduce) {
    int in = reduce.source().bytes();
    int out = reduce.target().bytes();
    reduce.from().forEach(address -> BadAccess.checkAligned(address, in));
    reduce.to().forEach(address -> BadAccess.checkAligned(address, out));
    int most = (int) Math.min(CHUNK, reduce.count());
    MemorySegment[] result = {MemorySegment.ofArray(new byte[most * out])};
    MemorySegment[] sources = new MemorySegment[reduce.from().size()];
    Arrays.setAll(sources, _ -> MemorySegment.ofArray(new byte[most * in]));
    for (long done = 0; done < reduce.count(); done += most) {
      long count = Math.min(most, reduce.count() - done);
      for (int i = 0; i < sources.length; i++) {
        bus.read(
            reduce.from().get(i) + done * in,
            sources[i].asSlice(0, count * in),
            DeviceBus.By.KERNEL);
      }
      reducer.reduce(reduce, result, sources, count);
      for (long target : reduce.to()) {
        bus.write(target + done * out, result[0].asSlice(0, count * out), DeviceBus.By.KERNEL);
      }
    }
  }
}
