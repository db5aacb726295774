package dev.muster.cli.doctor.survey;

import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.Failure;
import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.LocalRanks;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.PendingJoin;
import dev.muster.ReduceOp;
import dev.muster.Result;
import dev.muster.UniqueId;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A small job that was brought up, checked with an all-reduce and closed.
 *
 * @param devices the device of each rank; none on CPUs
 * @param links the links of all ranks
 * @param failure why it failed
 */
public record TrialJob(List<Integer> devices, List<Link> links, Optional<Failure> failure) {
  private static final int ELEMENTS = 256;

  static TrialJob onGpus(Supplier<Backend> backends, Options options, List<Integer> devices) {
    return run(
        backends,
        devices,
        backend -> {
          // The hardware is in question here, not whether the settings allow its use.
          try (LocalRanks ranks = backend.initAll(devices, options.cpu(false).peerAccess(true))) {
            return ranks.each(TrialJob::checkAllReduce).stream().flatMap(List::stream).toList();
          }
        });
  }

  /** These ranks meet as processes do, so sockets and shared memory are tried too. */
  static TrialJob onCpus(Supplier<Backend> backends, Options options) {
    return run(
        backends,
        List.of(),
        backend -> {
          UniqueId id = backend.newId();
          try (PendingJoin pending = backend.startJoin(id, 1, 2, options.cpu(true));
              Communicator first = backend.join(id, 0, 2, options.cpu(true));
              Communicator second = pending.await()) {
            return Stream.concat(first.links().stream(), second.links().stream()).toList();
          }
        });
  }

  private static TrialJob run(
      Supplier<Backend> backends, List<Integer> devices, Function<Backend, List<Link>> job) {
    try (Backend backend = backends.get()) {
      return new TrialJob(devices, job.apply(backend), Optional.empty());
    } catch (MusterException e) {
      return new TrialJob(devices, List.of(), Optional.of(e.failure()));
    }
  }

  private static List<Link> checkAllReduce(Communicator comm) {
    try (Buffer buffer = comm.allocate((long) ELEMENTS * Float.BYTES)) {
      float[] values = new float[ELEMENTS];
      Arrays.fill(values, comm.rank() + 1f);
      buffer.write(values);
      comm.allReduce(buffer, buffer, ELEMENTS, DataType.FLOAT32, ReduceOp.SUM, comm.stream());
      comm.await(comm.stream());
      Arrays.fill(values, comm.size() * (comm.size() + 1) / 2f);
      if (!Arrays.equals(buffer.readFloats(ELEMENTS), values)) {
        throw new MusterException(
            Result.INTERNAL_ERROR,
            "checking an all-reduce",
            "rank " + comm.rank() + " got a wrong sum",
            "Look for Xid errors in dmesg, and try NCCL_P2P_DISABLE=1.");
      }
      return comm.links();
    }
  }

  /** Whether a kernel's bytes went between two devices through their own memory. */
  boolean proves(int a, int b) {
    return links.stream()
        .anyMatch(
            link ->
                link.kind() == LinkKind.DIRECT_DEVICE
                    && devices.get(link.from()) == a
                    && devices.get(link.to()) == b);
  }
}
