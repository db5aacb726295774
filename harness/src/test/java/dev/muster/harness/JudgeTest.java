package dev.muster.harness;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Failure;
import dev.muster.Result;
import dev.muster.harness.Breach.Kind;
import dev.muster.harness.Outcome.Ending;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.probe.InjectedFault;
import dev.muster.harness.process.Audit;
import dev.muster.harness.process.ProcessReport;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The judge bites: each wrong account of a failure is put to it, and each exception. */
class JudgeTest {
  private static final Duration TIMEOUT = Duration.ofSeconds(10);
  private static final long SOON = 1_000_000;

  /** Outcomes are written as {@code ENDING} or {@code CODE@culprit}, one for each rank. */
  private static List<Kind> judge(String faults, boolean known, long ended, String outcomes) {
    return run(faults, known, ended, outcomes).breaches().stream()
        .map(Breach::kind)
        .distinct()
        .toList();
  }

  /** Each rank has a host of its own. */
  private static Run run(String faults, boolean known, long ended, String outcomes) {
    List<Fault> parsed = Fault.parseAll(faults == null ? "" : faults);
    List<ProcessReport> processes = new ArrayList<>();
    for (String text : outcomes.split(" +", -1)) {
      int rank = processes.size();
      List<InjectedFault> injectedFaults =
          parsed.stream()
              .filter(f -> f.rank() == rank)
              .map(f -> new InjectedFault(f, 0, known, false))
              .toList();
      processes.add(
          new ProcessReport(
              List.of(outcome(rank, text, ended)),
              List.of(),
              List.of(),
              injectedFaults,
              List.of()));
    }
    Audit audit = new Audit(List.of(), Set.of(), "");
    Layout layout = Layout.processes(processes.size()).onHosts(processes.size());
    return new Run(Trial.of(0, parsed), layout, TIMEOUT, processes, audit);
  }

  private static Outcome outcome(int rank, String text, long ended) {
    String[] parts = text.split("@", -1);
    if (parts.length == 1) {
      return Outcome.cutShort(rank, Ending.valueOf(text));
    }
    OptionalInt culprit =
        parts[1].isEmpty() ? OptionalInt.empty() : OptionalInt.of(Integer.parseInt(parts[1]));
    String step = parts.length > 2 ? parts[2] : "";
    Failure failure =
        new Failure(Result.valueOf(parts[0]), culprit, step, "", Optional.empty(), "");
    // Ranks end in their order.
    return new Outcome(
        rank, Ending.FAILED, Optional.of(failure), "", ended + rank, Optional.empty());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "                       | SUCCEEDED UNFINISHED                            | HANG",
        "                       | SUCCEEDED WRONG                                 | WRONG_RESULT",
        "                       | SUCCEEDED FAILED                                | NEEDLESS_FAILURE",
        "0:sendmsg=EINTR        | SYSTEM_ERROR@0 REMOTE_ERROR@0                   | NEEDLESS_FAILURE",
        "0:recvmsg:1+=short     | SYSTEM_ERROR@0 REMOTE_ERROR@0                   | NEEDLESS_FAILURE",
        "0=late:1s              | TIMEOUT@1 TIMEOUT@0                             | NEEDLESS_FAILURE",
        "0:listen=intrude:junk  | SYSTEM_ERROR@0 REMOTE_ERROR@0                   | NEEDLESS_FAILURE",
        "0:mmap=ENOMEM          | INTERNAL_ERROR@0 REMOTE_ERROR@0                 | WRONG_RESULT",
        "0:mmap=kill            | KILLED REMOTE_ERROR@0 REMOTE_ERROR@1            | SPLIT_STORY",
        "0:mmap=kill            | KILLED REMOTE_ERROR@                            | SPLIT_STORY",
        "0:mmap=kill            | KILLED SYSTEM_ERROR@1                           | SPLIT_STORY",
        "0:mmap=kill            | KILLED RANK_MISMATCH@                           | SPLIT_STORY",
        "0:mmap=ENOMEM          | SYSTEM_ERROR@0 SYSTEM_ERROR@0                   | SPLIT_STORY",
        "0:mmap=ENOMEM          | REMOTE_ERROR@0 REMOTE_ERROR@0                   | SPLIT_STORY",
        "0:bind=intrude:squat   | SYSTEM_ERROR@0 REMOTE_ERROR@2 REMOTE_ERROR@0    | SPLIT_STORY",
        "0:bind=intrude:unlink  | SYSTEM_ERROR@0 SYSTEM_ERROR@1                   | SPLIT_STORY",
        "0:mmap=stall           | TIMEOUT@0 TIMEOUT@0 TIMEOUT@1                   | SPLIT_STORY",
        "0:mmap=kill 1:mmap=kill| KILLED KILLED REMOTE_ERROR@0 REMOTE_ERROR@2     | SPLIT_STORY",
        "0:mmap=reset           | REMOTE_ERROR@1 REMOTE_ERROR@2 REMOTE_ERROR@0    | SPLIT_STORY",
        "0:mmap=partition       | TIMEOUT@1 TIMEOUT@1 TIMEOUT@0                   | SPLIT_STORY",
        "0:mmap=kill            | KILLED TIMEOUT@0                                | SLOW_NOTICE"
      })
  void aBrokenPromiseIsFound(String faults, String outcomes, Kind expected) {
    assertThat(judge(faults, true, SOON, outcomes)).containsExactly(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "0:mmap=ENOMEM          | SYSTEM_ERROR@0 REMOTE_ERROR@0 SUCCEEDED",
        "0:mmap=kill            | KILLED REMOTE_ERROR@0 REMOTE_ERROR@0",
        "0=absent               | ABSENT TIMEOUT@0",
        "0=late:20s             | TIMEOUT@1 TIMEOUT@0",
        "0:mmap=kill 1:mmap=kill| KILLED KILLED REMOTE_ERROR@0 REMOTE_ERROR@1"
      })
  void aKeptOneIsNot(String faults, String outcomes) {
    assertThat(judge(faults, true, SOON, outcomes)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "0=late:20s             | TIMEOUT@1 TIMEOUT@0                          | FOUND_OTHERS_GONE",
        "0:bind=intrude:squat   | TIMEOUT@0 TIMEOUT@2 TIMEOUT@0                | NAMES_TAKEN",
        "0:bind=intrude:unlink  | RANK_MISMATCH@ RANK_MISMATCH@                | NAMES_TAKEN",
        "0:mmap=reset           | REMOTE_ERROR@1 REMOTE_ERROR@1 REMOTE_ERROR@1 | EITHER_END",
        "0:mmap=kill 1:mmap=kill| KILLED KILLED REMOTE_ERROR@0 REMOTE_ERROR@1  | SEVERAL_FAULTS"
      })
  void whatIsExcusedIsCounted(String faults, String outcomes, Excuse expected) {
    Run run = run(faults, true, SOON, outcomes);
    assertThat(run.breaches()).isEmpty();
    assertThat(run.excuses()).containsExactly(expected);
  }

  @Test
  void onlyDuringAJoinCanTheKillAfterATerminationStopItsNews() {
    String inJoin = "KILLED REMOTE_ERROR@0 TIMEOUT@1@" + Failure.JOINING;
    assertThat(run("0:mmap=terminate:1ms", false, SOON, inJoin).excuses())
        .containsExactly(Excuse.NEWS_STOPPED);
    assertThat(judge("0:mmap=kill", false, SOON, inJoin)).containsExactly(Kind.SPLIT_STORY);
    assertThat(judge("0:mmap=terminate:1ms", false, SOON, "KILLED REMOTE_ERROR@0 TIMEOUT@1"))
        .containsExactly(Kind.SPLIT_STORY);
  }

  @Test
  void ranksWithoutAFaultMustNameTheSameRank() {
    Run apart = run("0:mmap=stall", true, SOON, "TIMEOUT@0 TIMEOUT@0 TIMEOUT@0 TIMEOUT@1");
    Layout twoInOneProcess = new Layout(List.of(0, 0, 1, 2));
    List<ProcessReport> all = apart.processes();
    List<Outcome> first = List.of(apart.outcome(0), apart.outcome(1));
    ProcessReport merged =
        new ProcessReport(first, List.of(), List.of(), all.getFirst().injectedFaults(), List.of());
    Run run =
        new Run(
            apart.trial(),
            twoInOneProcess,
            TIMEOUT,
            List.of(merged, all.get(2), all.get(3)),
            apart.audit());
    assertThat(run.breaches())
        .singleElement()
        .asString()
        .contains("ranks name different ranks, [0, 1]");
  }

  @Test
  void aDeathMustBeNoticedLongBeforeTheDeadline() {
    assertThat(judge("0:mmap=kill", true, TIMEOUT.toNanos(), "KILLED REMOTE_ERROR@0"))
        .containsExactly(Kind.SLOW_NOTICE);
  }

  @Test
  void aRankThatNobodyKnewYetMayBeWaitedForUnlessItCouldStillTell() {
    long late = TIMEOUT.toNanos();
    assertThat(judge("0:socket=kill", false, late, "KILLED TIMEOUT@0")).isEmpty();
    assertThat(judge("0:cuMemAlloc=OUT_OF_MEMORY", false, late, "CUDA_MALLOC_FAILED@0 TIMEOUT@0"))
        .containsExactly(Kind.SLOW_NOTICE);
  }
}
