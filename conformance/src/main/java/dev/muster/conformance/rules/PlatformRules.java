package dev.muster.conformance.rules;

import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.Need;
import dev.muster.platform.CudaError;
import dev.muster.platform.Descriptors;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.Memory;
import dev.muster.platform.Platform;
import dev.muster.platform.Sockets;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;

/** Section 1: what Muster relies on beneath it. */
final class PlatformRules {
  private PlatformRules() {}

  static List<Rule> all() {
    Arbitrary<Integer> bytes = Arbitraries.integers().between(1, 300_000);
    return List.of(
        Rule.of("1.1", Jobs.ANY, PlatformRules::aNameHasOneHolder),
        Rule.of("1.2", Jobs.ANY, bytes, PlatformRules::socketsKeepOrder),
        Rule.of("1.3", Jobs.ANY, bytes, PlatformRules::descriptorsShareMemory),
        Rule.of("1.4", Jobs.ON_GPUS, bytes, PlatformRules::deviceMemoryHoldsBytes),
        Rule.of("1.5", Jobs.ON_GPUS, PlatformRules::nvmlKnowsTheDriversGpus).needing(Need.NVML));
  }

  private static void aNameHasOneHolder(Lab lab, Job job) {
    lab.pass(
        job.alone(),
        rank -> {
          Sockets sockets = rank.platform().sockets();
          Descriptors descriptors = rank.platform().descriptors();
          Endpoint name =
              new Endpoint.Abstract(
                  "muster-rule-" + HexFormat.of().formatHex(rank.platform().self().random(8)));
          int holder = sockets.create();
          int rival = sockets.create();
          sockets.bind(holder, name);
          sockets.listen(holder, 1);
          Expect.refused(Errno.EADDRINUSE, () -> sockets.bind(rival, name));
          descriptors.close(holder);
          Expect.refused(Errno.ECONNREFUSED, () -> sockets.connect(rival, name));
          sockets.bind(rival, name);
          descriptors.close(rival);
        });
  }

  private static void socketsKeepOrder(Lab lab, Job job, int bytes) {
    lab.pass(
        job.alone(),
        rank -> {
          Sockets sockets = rank.platform().sockets();
          Sockets.Pair pair = sockets.createPair();
          ByteBuffer sent = ByteBuffer.wrap(DataRules.pattern(0, bytes));
          ByteBuffer received = ByteBuffer.allocate(bytes);
          while (received.hasRemaining()) {
            if (sent.hasRemaining()) {
              sockets.send(pair.first(), sent, Sockets.NONE);
            }
            Expect.that(
                sockets.receive(pair.second(), received).bytes() > 0,
                "bytes that were sent to arrive");
          }
          Expect.equal("what arrived", received.array(), sent.array());
          rank.platform().descriptors().close(pair.first());
          Expect.equal("the end", sockets.receive(pair.second(), received.clear()).bytes(), -1);
          Expect.refused(
              Errno.EPIPE, () -> sockets.send(pair.second(), sent.clear(), Sockets.NONE));
          rank.platform().descriptors().close(pair.second());
        });
  }

  private static void descriptorsShareMemory(Lab lab, Job job, int bytes) {
    lab.pass(
        job.alone(),
        rank -> {
          Platform platform = rank.platform();
          Memory memory = platform.memory();
          int file = platform.storage().createAnonymous("muster-rule");
          platform.storage().reserve(file, bytes);
          long here = memory.mapShared(file, bytes);
          Sockets.Pair pair = platform.sockets().createPair();
          platform.sockets().send(pair.first(), ByteBuffer.allocate(1), file);
          platform.descriptors().close(file);
          int copy = platform.sockets().receive(pair.second(), ByteBuffer.allocate(1)).descriptor();
          long there = memory.mapShared(copy, bytes);
          List.of(copy, pair.first(), pair.second()).forEach(platform.descriptors()::close);
          MemorySegment seen = memory.view(there, bytes);
          Expect.equal("new memory", seen.toArray(ValueLayout.JAVA_BYTE), new byte[bytes]);
          byte[] written = DataRules.pattern(0, bytes);
          memory.view(here, bytes).copyFrom(MemorySegment.ofArray(written));
          memory.unmap(here, bytes);
          Expect.equal("the other mapping", seen.toArray(ValueLayout.JAVA_BYTE), written);
          memory.unmap(there, bytes);
        });
  }

  private static void deviceMemoryHoldsBytes(Lab lab, Job job, int bytes) {
    lab.pass(
        job.alone(),
        rank -> {
          DeviceMemory memory = rank.platform().deviceMemory();
          Scripts.inContext(
              rank,
              () -> {
                Expect.refused(CudaError.OUT_OF_MEMORY, () -> memory.allocate(1L << 42));
                long address = memory.allocate(bytes);
                byte[] written = DataRules.pattern(0, bytes);
                byte[] read = new byte[bytes];
                memory.write(address, MemorySegment.ofArray(written));
                memory.read(address, MemorySegment.ofArray(read));
                Expect.equal("what was read", read, written);
                Expect.equal(
                    "the range",
                    memory.range(address + bytes - 1),
                    new DeviceMemory.Range(address, bytes));
                memory.free(address);
                Expect.refused(CudaError.NOT_FOUND, () -> memory.range(address));
              });
          Expect.refused(CudaError.INVALID_CONTEXT, () -> memory.allocate(bytes));
        });
  }

  private static void nvmlKnowsTheDriversGpus(Lab lab, Job job) {
    List<Measured> gpus = lab.ask(job, Measured::of).answers();
    for (Measured gpu : gpus) {
      Expect.that(gpu.nvmlIndex() >= 0, "NVML to know " + gpu.busId());
      for (Measured other : gpus) {
        Expect.that(
            (gpu.nvmlIndex() == other.nvmlIndex()) == gpu.busId().equals(other.busId()),
            "one index for each address: " + gpu + " and " + other);
      }
    }
  }
}
