package dev.muster.conformance.rules;

import static dev.muster.harness.RunAssert.assertThatRun;

import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.RingOrder;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.Lab;
import dev.muster.harness.Outcome;
import dev.muster.harness.Rank;
import dev.muster.harness.Run;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.platform.CudaError;
import dev.muster.platform.Errno;
import dev.muster.platform.NativeError;
import dev.muster.platform.Tasks;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Collectors;

/** Section 8: every rank tells one story. */
final class FailureRules {
  private static final Duration ABSENCE = Duration.ofSeconds(1);

  private enum Disagreement {
    RANK_COUNT,
    BUFFER_SIZE,
    SAME_RANK,
    RING_ORDER
  }

  private record Mishap(String call, NativeError error, Result code, String remedy) {}

  private FailureRules() {}

  static List<Rule> all() {
    List<Mishap> mishaps =
        List.of(
            new Mishap(
                "cuMemAlloc", CudaError.OUT_OF_MEMORY, Result.CUDA_MALLOC_FAILED, "nvidia-smi"),
            new Mishap(
                "cuMemHostRegister", CudaError.OUT_OF_MEMORY, Result.SYSTEM_ERROR, "ulimit -l"),
            new Mishap(
                "cuDevicePrimaryCtxRetain",
                CudaError.DEVICE_UNAVAILABLE,
                Result.INVALID_DEVICE_INDEX,
                "doctor"),
            new Mishap(
                "cuLaunchKernel",
                CudaError.LAUNCH_OUT_OF_RESOURCES,
                Result.UNHANDLED_CUDA_ERROR,
                "doctor"),
            new Mishap("mmap", Errno.ENOMEM, Result.SYSTEM_ERROR, "host memory"),
            new Mishap(
                "cuModuleLoadData",
                CudaError.UNSUPPORTED_PTX_VERSION,
                Result.UNHANDLED_CUDA_ERROR,
                "CUDA 11.3"),
            new Mishap(
                "cuDevicePrimaryCtxRetain",
                CudaError.OUT_OF_MEMORY,
                Result.CUDA_MALLOC_FAILED,
                "nvidia-smi"));
    return List.of(
        Rule.of("8.1", Jobs.SEVERAL, mishaps, FailureRules::aFailureKeepsItsCode),
        Rule.of(
            "8.2",
            Jobs.SEVERAL,
            List.of("@reducing", "mmap", "@joined"),
            FailureRules::aDeathIsNoticedAtOnce),
        Rule.of("8.3", Jobs.SEVERAL, Jobs.choice(), FailureRules::absentRanksAreListed),
        Rule.of("8.4", Jobs.SEVERAL, List.of(true, false), FailureRules::aLaggardIsNamed),
        Rule.of(
            "8.5",
            Jobs.SEVERAL,
            List.of(Disagreement.values()),
            FailureRules::aDisagreementFailsAll),
        Rule.of(
            "8.6",
            Jobs.SEVERAL,
            List.of("abort", "interrupt", "close"),
            FailureRules::waitsCanBeEnded),
        Rule.of("8.7", Jobs.SEVERAL, List.of(true, false), FailureRules::leavingEarlyFailsTheRest),
        Rule.of(
            "8.8",
            Jobs.SEVERAL,
            List.of(
                "sendmsg:1+=short:7",
                "recvmsg:2=EINTR",
                "accept4=ECONNABORTED",
                "recvmsg:1+=short:5",
                "connect=EAGAIN",
                "ppoll:2=EINTR",
                "fallocate=EINTR"),
            FailureRules::passingErrorsAreRetried),
        Rule.of("8.9", Jobs.SEVERAL, FailureRules::pagesAreReserved));
  }

  /** The rank whose turn it is to be at fault. */
  static int victimOf(Job job) {
    return (int) (job.seed() / 2 % job.ranks());
  }

  /** A barrier that a peer may leave, and fail the job, before this rank has. */
  static void barrierUnlessFailed(Communicator comm) {
    try {
      comm.barrier();
    } catch (MusterException e) {
      Expect.equal("the barrier's failure", e.code(), Result.REMOTE_ERROR);
    }
  }

  private static void aFailureKeepsItsCode(Lab lab, Job job, Mishap wanted) {
    Mishap mishap =
        job.onGpus()
            ? wanted
            : new Mishap("mmap", Errno.ENOMEM, Result.SYSTEM_ERROR, "host memory");
    int victim = victimOf(job);
    Run run =
        lab.run(
            job.asProcesses().faulting(victim, mishap.call() + "=" + mishap.error()),
            Scripts::standard);
    assertThatRun(run)
        .keptEveryPromise()
        .blamed(victim)
        .said(mishap.error().symbol(), mishap.remedy());
    var call =
        new Failure.NativeCall(mishap.call(), mishap.error().source(), mishap.error().code());
    for (Outcome rank : run.outcomes()) {
      assertThatRun(run)
          .failedWith(rank.rank() == victim ? mishap.code() : Result.REMOTE_ERROR, rank.rank());
      Expect.equal(
          "the native call", rank.failure().flatMap(Failure::nativeCall), Optional.of(call));
    }
  }

  private static void aDeathIsNoticedAtOnce(Lab lab, Job job, String point) {
    int victim = victimOf(job);
    Run run = lab.run(job.asProcesses().faulting(victim, point + "=kill"), Scripts::standard);
    assertThatRun(run).keptEveryPromise().blamed(victim).said("rank " + victim + " died");
  }

  private static void absentRanksAreListed(Lab lab, Job job, int choice) {
    // Some ranks, but not all.
    int mask = 1 + choice % ((1 << job.ranks()) - 2);
    List<Integer> absent =
        Scripts.ranksBelow(job.ranks()).stream().filter(rank -> (mask & (1 << rank)) != 0).toList();
    String list = absent.stream().map(String::valueOf).collect(Collectors.joining(", "));
    lab.pass(
        job.within(ABSENCE),
        rank -> {
          if (!absent.contains(rank.index())) {
            Failure failure = Expect.fails(Result.TIMEOUT, rank::join);
            Expect.blames(failure, absent.getFirst());
            Expect.says(
                failure.message(),
                (absent.size() == 1 ? "rank " : "ranks ") + list + " never came",
                "1 s");
          }
        });
  }

  private static void aLaggardIsNamed(Lab lab, Job job, boolean reducing) {
    int victim = victimOf(job);
    lab.pass(
        job.within(ABSENCE.multipliedBy(2)),
        rank -> {
          try (Communicator comm = rank.join();
              Buffer buffer = comm.allocate(Scripts.BYTES)) {
            Failure failure =
                rank.index() == victim
                    ? Scripts.awaitFailure(rank, comm)
                    : Expect.fails(Result.TIMEOUT, () -> call(comm, buffer, reducing));
            Expect.blames(failure, victim);
            Expect.says(failure.message(), "rank " + victim + " did not get that far");
          }
        });
  }

  private static void call(Communicator comm, Buffer buffer, boolean reducing) {
    if (reducing) {
      StandardJob.allReduce(comm, buffer, 0);
    } else {
      comm.barrier();
    }
  }

  private static void aDisagreementFailsAll(Lab lab, Job job, Disagreement kind) {
    int odd = victimOf(job);
    int other = (odd + 1) % job.ranks();
    String[] words =
        switch (kind) {
          case RANK_COUNT ->
              new String[] {
                "rank count", job.ranks() + " on rank", job.ranks() + 1 + " on rank " + odd
              };
          case BUFFER_SIZE -> new String[] {"buffer size", "8388608", "4096"};
          case SAME_RANK -> new String[] {"rank " + other + " of this id is claimed twice"};
          case RING_ORDER -> new String[] {"ring order", "NVML_INDEX", "FASTEST_LINKS"};
        };
    lab.pass(
        job,
        rank -> {
          Backend backend = rank.backend();
          Expect.Attempt oddJoin =
              switch (kind) {
                case RANK_COUNT ->
                    () -> backend.join(rank.id(), odd, rank.count() + 1, rank.options());
                case BUFFER_SIZE -> () -> rank.join(rank.options().bufferSize(4096));
                case SAME_RANK ->
                    () -> backend.join(rank.id(), other, rank.count(), rank.options());
                case RING_ORDER -> () -> rank.join(rank.options().ringOrder(RingOrder.NVML_INDEX));
              };
          Failure failure =
              Expect.fails(Result.RANK_MISMATCH, rank.index() == odd ? oddJoin : rank::join);
          Expect.says(failure.message(), words);
          Expect.equal("the culprit", failure.culprit(), OptionalInt.empty());
        });
  }

  private static void waitsCanBeEnded(Lab lab, Job job, String how) {
    int victim = victimOf(job);
    int idler = (victim + 1) % job.ranks();
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join();
              Buffer buffer = comm.allocate(Scripts.BYTES)) {
            long stream = comm.stream();
            long address = buffer.address();
            Expect.Attempt blocked =
                () -> {
                  Scripts.sum(comm, address, address, 1, stream);
                  comm.await(stream);
                };
            if (rank.index() == victim) {
              comm.barrier();
              endOwnWait(rank, comm, how, blocked);
              return;
            }
            barrierUnlessFailed(comm);
            Failure failure =
                rank.index() == idler
                    ? Scripts.awaitFailure(rank, comm)
                    : Expect.fails(Result.REMOTE_ERROR, blocked);
            Expect.blames(failure, victim);
            Expect.blames(Expect.fails(Result.REMOTE_ERROR, comm::barrier), victim);
          }
        });
  }

  private static void endOwnWait(Rank rank, Communicator comm, String how, Expect.Attempt blocked)
      throws InterruptedException {
    boolean[] done = {false};
    Tasks.Task waiter =
        rank.startThread(
            "waiter",
            () -> {
              Expect.fails(Result.INVALID_USAGE, blocked);
              done[0] = Thread.interrupted() == how.equals("interrupt");
            });
    rank.sleep(Duration.ofMillis(50));
    switch (how) {
      case "abort" -> comm.abort();
      case "interrupt" -> waiter.interrupt();
      default -> comm.close();
    }
    Expect.that(waiter.join(Job.TIMEOUT.toNanos() / 2), "the wait to end");
    Expect.that(done[0], "INVALID_USAGE, and an interrupt to stay set");
    Expect.fails(Result.INVALID_USAGE, comm::barrier);
  }

  private static void leavingEarlyFailsTheRest(Lab lab, Job job, boolean reducing) {
    int victim = victimOf(job);
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join()) {
            Expect.Attempt calls = () -> call(comm, comm.allocate(Scripts.BYTES), reducing);
            if (rank.index() == victim) {
              comm.allocate(Scripts.BYTES).close();
            } else {
              Failure failure = Expect.fails(Result.REMOTE_ERROR, calls);
              Expect.blames(failure, victim);
              Expect.says(failure.message(), "rank " + victim + " closed");
            }
          }
        });
  }

  private static void passingErrorsAreRetried(Lab lab, Job job, String fault) {
    Run run = lab.pass(job.faultingAll(fault), Scripts::standard);
    Expect.that(!run.injectedFaults().isEmpty(), fault + " to strike");
  }

  private static void pagesAreReserved(Lab lab, Job job) {
    Run run = lab.run(job.asProcesses().faultingAll("fallocate:1+=ENOSPC"), Scripts::standard);
    Expect.promisesKept(run);
    assertThatRun(run).said("SYSTEM_ERROR", "ENOSPC", "bytes of shared memory are needed");
    Expect.that(
        run.outcomes().stream().noneMatch(Outcome::succeeded), "every rank to fail: " + run);
  }
}
