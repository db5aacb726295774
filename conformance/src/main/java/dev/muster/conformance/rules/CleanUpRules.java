package dev.muster.conformance.rules;

import static dev.muster.harness.RunAssert.assertThatRun;

import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.LocalRanks;
import dev.muster.PendingJoin;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.Script;
import dev.muster.harness.Breach;
import dev.muster.harness.Run;
import dev.muster.harness.fault.NativeCalls;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.probe.TraceEvent;
import dev.muster.platform.NativeError;
import dev.muster.platform.Resource;
import dev.muster.platform.Storage;
import dev.muster.platform.Streams;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;

/** Section 7: nothing is left. The lab audits every job of every rule; these aim at leaks. */
final class CleanUpRules {
  /** Peers cannot tell an early fault from lateness, so some of these jobs wait out their time. */
  static final Duration SHORT_TIMEOUT = Duration.ofSeconds(3);

  /** Picks a call of a run: a name, a pass through it, and one of its errors. */
  private record Aim(int name, int pass, int error, boolean lasting) {}

  private record Refusal(String fault, Result code) {}

  private CleanUpRules() {}

  static List<Rule> all() {
    Arbitrary<Aim> aims =
        Combinators.combine(
                Jobs.choice(), Jobs.choice(), Jobs.choice(), Arbitraries.of(false, true))
            .as(Aim::new);
    List<Refusal> refusals =
        List.of(
            new Refusal("mmap=ENOMEM", Result.SYSTEM_ERROR),
            new Refusal("cuMemAlloc:3=OUT_OF_MEMORY", Result.CUDA_MALLOC_FAILED),
            new Refusal("pthread_create:2=EAGAIN", Result.SYSTEM_ERROR),
            new Refusal("cuMemHostRegister=OUT_OF_MEMORY", Result.SYSTEM_ERROR),
            new Refusal("socketpair=EMFILE", Result.SYSTEM_ERROR));
    return List.of(
        Rule.of("7.1", Jobs.ANY, Jobs.choice(), CleanUpRules::closeIsLocal),
        Rule.of("7.2", Jobs.ANY, aims, CleanUpRules::nothingIsLeftAfterAnError),
        Rule.of("7.3", Jobs.SEVERAL, aims, CleanUpRules::nothingIsLeftAfterAKill),
        Rule.of("7.4", Jobs.SEVERAL, refusals, CleanUpRules::initAllUndoesAll),
        Rule.of("7.5", Jobs.ANY, CleanUpRules::roundsCostNothing),
        Rule.of("7.6", Jobs.SEVERAL, CleanUpRules::makesNoFile),
        Rule.of("7.7", Jobs.SEVERAL, CleanUpRules::theNextJobSweeps),
        Rule.of("7.8", Jobs.ANY, CleanUpRules::theBackendClosesWhatIsOpen),
        Rule.of(
            "7.9",
            Jobs.ON_GPUS,
            List.of(
                "cuMemFree",
                "cuCtxSetCurrent",
                "cuStreamDestroy",
                "cuModuleUnload",
                "cuMemHostUnregister"),
            CleanUpRules::reportsARefusedRelease));
  }

  private static void closeIsLocal(Lab lab, Job job, int choice) {
    lab.pass(
        job,
        rank -> {
          Communicator comm = rank.join();
          Buffer forgotten = comm.allocate(Scripts.BYTES);
          StandardJob.allReduce(comm, forgotten, 0);
          UniqueId id = Scripts.agreeOnId(rank, comm);
          // The ranks close one after another, each while the later ones wait on a second job.
          try (Communicator turns =
              rank.backend().join(id, rank.index(), rank.count(), rank.options())) {
            for (int turn = 0; turn < rank.count(); turn++) {
              if ((choice + turn) % rank.count() == rank.index()) {
                long start = Scripts.now(rank);
                comm.close();
                Expect.that(
                    Scripts.now(rank) - start < Duration.ofSeconds(4).toNanos(),
                    "close to wait for no peer");
              }
              turns.barrier();
            }
          }
          comm.close();
          forgotten.close();
          Scripts.expectReleased(rank);
        });
  }

  private static void nothingIsLeftAfterAnError(Lab lab, Job job, Aim aim) {
    TraceEvent call = aimAt(lab, job, aim, point -> !NativeCalls.errors(point).isEmpty());
    NativeError error = Jobs.pick(NativeCalls.errors(call.point()), aim.error());
    expectCleanEnd(lab, job, call, (aim.lasting() ? "+=" : "=") + error);
  }

  private static void nothingIsLeftAfterAKill(Lab lab, Job job, Aim aim) {
    expectCleanEnd(lab, job, aimAt(lab, job, aim, _ -> true), "=kill");
  }

  /** A call of a clean run. Each name is as likely as any other, however often it is called. */
  private static TraceEvent aimAt(Lab lab, Job job, Aim aim, Predicate<String> fits) {
    Map<String, List<TraceEvent>> calls =
        lab.pass(job.with(Job.Trait.RECORDED), Scripts::standard).traceEvents().stream()
            .filter(call -> fits.test(call.point()) && !call.result().equals(TraceEvent.IDLE))
            .collect(Collectors.groupingBy(TraceEvent::point, TreeMap::new, Collectors.toList()));
    return Jobs.pick(Jobs.pick(List.copyOf(calls.values()), aim.name()), aim.pass());
  }

  private static void expectCleanEnd(Lab lab, Job job, TraceEvent call, String effect) {
    Job faulted =
        job.within(SHORT_TIMEOUT).faulting(call.rank(), call.point() + ":" + call.nth() + effect);
    // Half of so short a time-out is no measure of speed on a busy machine.
    Expect.promisesKept(lab.run(faulted, Scripts::standard), Breach.Kind.SLOW_NOTICE);
  }

  private static void initAllUndoesAll(Lab lab, Job job, Refusal refusal) {
    boolean fits = job.onGpus() || !refusal.fault().startsWith("cu");
    Result code = fits ? refusal.code() : Result.SYSTEM_ERROR;
    List<Integer> devices = job.devices();
    lab.pass(
        job.alone().faulting(0, fits ? refusal.fault() : "mmap:3=ENOMEM"),
        rank -> {
          Expect.fails(code, () -> Scripts.initAll(rank, devices));
          Scripts.expectReleased(rank);
          try (LocalRanks again = Scripts.initAll(rank, devices)) {
            Scripts.reduceOnEach(again);
          }
        });
  }

  private static void roundsCostNothing(Lab lab, Job job) {
    lab.pass(
        job,
        rank -> {
          for (int round = 0; round < 3; round++) {
            try (Communicator comm = rank.join()) {
              Scripts.reduce(comm);
              comm.barrier();
              int held = rank.held().size();
              Scripts.reduce(comm);
              Scripts.reduce(comm);
              comm.barrier();
              Expect.that(
                  rank.held().size() <= held + 2 * rank.count(), "closed buffers to be freed");
              comm.barrier();
            }
            Scripts.expectReleased(rank);
            Expect.that(Scripts.count(rank, Resource.MODULE) <= 1, "the kernel to be loaded once");
          }
        });
  }

  private static void makesNoFile(Lab lab, Job job) {
    Run run =
        lab.pass(
            job.with(Job.Trait.RECORDED),
            rank -> {
              try (Communicator comm = rank.join()) {
                Scripts.reduce(comm);
                Expect.equal("the number of names", Scripts.count(rank, Resource.NAME), 0L);
              }
            });
    Expect.that(!Scripts.calls(run).contains("open"), "no file to be opened");
  }

  private static void theNextJobSweeps(Lab lab, Job job) {
    Job pair = job.withRanks(job.specs().subList(0, 2)).asProcesses().with(Job.Trait.IN_DIRECTORY);
    Run run =
        lab.run(
            pair.faulting(1, "@joined=kill"),
            rank -> {
              Expect.fails(Result.REMOTE_ERROR, () -> Scripts.standard(rank));
              String directory = rank.options().socketDirectory().orElseThrow();
              Storage storage = rank.platform().storage();
              Expect.equal(
                  "the number of files that the dead rank left", storage.list(directory).size(), 1);
              // Its sockets outlive it by a moment, until which it is not provably dead.
              for (int jobs = 0; jobs < 100 && !storage.list(directory).isEmpty(); jobs++) {
                rank.sleep(Duration.ofMillis(50));
                rank.backend().join(rank.backend().newId(), 0, 1, rank.options()).close();
              }
            });
    assertThatRun(run).keptEveryPromise().holdsNothing();
    Expect.that(run.outcome(0).succeeded(), "rank 0 to finish: " + run);
  }

  private static void theBackendClosesWhatIsOpen(Lab lab, Job job) {
    lab.pass(
        job.asProcesses(),
        rank -> {
          Backend backend = rank.backend();
          Communicator comm = rank.join();
          StandardJob.allReduce(comm, comm.allocate(Scripts.BYTES), 0);
          PendingJoin cancelled = backend.startJoin(backend.newId(), 0, 2, rank.options());
          PendingJoin forgotten = backend.startJoin(backend.newId(), 0, 2, rank.options());
          rank.sleep(Duration.ofMillis(5));
          Expect.that(!cancelled.isDone(), "a join that lacks a rank to go on");
          cancelled.close();
          Expect.fails(Result.INVALID_USAGE, cancelled::await);
          comm.barrier();
          backend.close();
          Expect.equal("what is still held", rank.held(), List.of());
          Expect.fails(Result.INVALID_USAGE, forgotten::await);
          Expect.fails(Result.INVALID_USAGE, comm::barrier);
          Expect.fails(Result.INVALID_USAGE, rank::join);
          Expect.fails(
              Result.INVALID_USAGE, () -> backend.startJoin(rank.id(), 0, 1, rank.options()));
        });
  }

  private static void reportsARefusedRelease(Lab lab, Job job, String call) {
    Script script =
        rank -> {
          try (Communicator comm = rank.join()) {
            Expect.that(comm.stream() != Streams.DEFAULT, "a stream of the rank's own");
            rank.point("closing");
          }
        };
    List<TraceEvent> calls = lab.pass(job.alone().with(Job.Trait.RECORDED), script).traceEvents();
    TraceEvent release =
        calls.stream()
            .dropWhile(each -> !each.point().equals("@closing"))
            .filter(each -> each.point().equals(call))
            .findFirst()
            .orElseThrow(() -> new AssertionError("expected close to call " + call));
    Run run = lab.run(job.alone().faulting(0, call + ":" + release.nth() + "=UNKNOWN"), script);
    assertThatRun(run).keptEveryPromise();
    // Some releases work without a context, and then there is nothing to report.
    if (call.equals("cuCtxSetCurrent") && run.succeeded()) {
      assertThatRun(run).holdsNothing();
    } else {
      assertThatRun(run).failedWith(Result.UNHANDLED_CUDA_ERROR, 0).said("CUDA_ERROR");
      int kept = call.equals("cuMemHostUnregister") ? 2 : 1;
      Expect.equal("the number of things still held", run.refused().size(), kept);
    }
  }
}
