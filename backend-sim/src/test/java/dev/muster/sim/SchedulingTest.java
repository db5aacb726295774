package dev.muster.sim;

import static dev.muster.sim.Runs.MILLISECOND;
import static dev.muster.sim.Runs.SECOND;
import static dev.muster.sim.Runs.TWO_GPUS;
import static dev.muster.sim.Runs.check;
import static dev.muster.sim.Runs.pinnedPage;
import static dev.muster.sim.Runs.run;
import static dev.muster.sim.Runs.use;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.platform.Platform;
import dev.muster.platform.Tasks;
import dev.muster.sim.Runs.Program;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class SchedulingTest {
  static Stream<Schedule> schedules() {
    return Stream.of(Schedule.uniform(), Schedule.pct(2, 20));
  }

  /** Prints the hash that another JVM must match. */
  public static void main(String[] arguments) {
    System.out.print(busyRun(7).traceHash());
  }

  private static Report busyRun(long seed) {
    Program program =
        p -> {
          use(p, 0);
          long page = pinnedPage(p);
          long stream = p.streams().create(true);
          p.streams().waitUntilNonZero(stream, List.of(page));
          p.tasks().start("writer", () -> p.words().store(page, 1));
          p.tasks().sleep(p.self().random(1)[0] & 0xff);
          while (!p.streams().isIdle(stream)) {
            p.storage().list("/dev/shm");
          }
        };
    return check(Simulation.on(TWO_GPUS).seed(seed).build(), program, program, program);
  }

  @Test
  void oneSeedGivesOneHashEvenAmongOtherSimulations() {
    List<String> alone = IntStream.range(0, 40).mapToObj(s -> busyRun(s).traceHash()).toList();
    assertThat(alone).doesNotHaveDuplicates();
    assertThat(IntStream.range(0, 40).parallel().mapToObj(s -> busyRun(s).traceHash()).toList())
        .isEqualTo(alone);
  }

  @Test
  void oneSeedGivesOneHashInAnotherJvm() throws Exception {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    Process other =
        new ProcessBuilder(java, "-cp", System.getProperty("java.class.path"), getClass().getName())
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    try {
      assertThat(other.waitFor(2, TimeUnit.MINUTES)).isTrue();
      assertThat(other.getInputStream()).hasContent(busyRun(7).traceHash());
    } finally {
      other.destroyForcibly();
    }
  }

  @ParameterizedTest
  @MethodSource("schedules")
  void seedsFindALostUpdateThatAMonitorPrevents(Schedule schedule) {
    assertThat(IntStream.range(0, 200).map(seed -> count(schedule, seed, false))).contains(1, 2);
    assertThat(IntStream.range(0, 200).map(seed -> count(schedule, seed, true))).containsOnly(2);
  }

  private static int count(Schedule schedule, int seed, boolean shared) {
    long[] total = new long[1];
    check(
        Simulation.on(TWO_GPUS).seed(seed).schedule(schedule).build(),
        p -> {
          long word = p.memory().mapAnonymous(8);
          Tasks.Monitor common = p.tasks().newMonitor();
          Runnable add =
              () -> {
                Tasks.Monitor monitor = shared ? common : p.tasks().newMonitor();
                monitor.lock();
                p.words().store(word, p.words().load(word) + 1);
                monitor.unlock();
              };
          Tasks.Task other = p.tasks().start("other", add);
          add.run();
          other.join(SECOND);
          total[0] = p.words().load(word);
        });
    return (int) total[0];
  }

  @ParameterizedTest
  @MethodSource("schedules")
  void spinnersStarveNobody(Schedule schedule) {
    for (int seed = 0; seed < 10; seed++) {
      var flag = new AtomicBoolean();
      Program locker =
          p -> {
            Tasks.Monitor monitor = p.tasks().newMonitor();
            while (!flag.get()) {
              monitor.lock();
              monitor.unlock();
            }
          };
      Program yielder =
          p -> {
            while (!flag.get()) {
              p.tasks().sleep(0);
            }
          };
      Program setter =
          p -> {
            p.tasks().sleep(MILLISECOND);
            flag.set(true);
          };
      Simulation simulation = Simulation.on(TWO_GPUS).seed(seed).schedule(schedule).build();
      assertThat(check(simulation, locker, yielder, setter).calls()).isLessThan(10_000);
    }
  }

  @Test
  void seedsFindAFlagThatIsRaisedBeforeItsData() {
    var seen = new TreeSet<Long>();
    for (int seed = 0; seed < 20; seed++) {
      check(
          Simulation.on(TWO_GPUS).seed(seed).build(),
          p -> {
            long page = p.memory().mapAnonymous(4096);
            MemorySegment data = p.memory().view(page + 16, 8);
            p.tasks()
                .start(
                    "writer",
                    () -> {
                      p.words().store(page, 1);
                      data.set(ValueLayout.JAVA_LONG, 0, 5);
                    });
            p.words().awaitChange(page, 0, page + 8, SECOND);
            seen.add(data.get(ValueLayout.JAVA_LONG, 0));
          });
    }
    assertThat(seen).containsExactly(0L, 5L);
  }

  @Test
  void spinLoopsReachAFarDeadlineInFewCalls() {
    Program onWords =
        p -> {
          long page = p.memory().mapAnonymous(4096);
          while (p.tasks().nanoTime() < 120 * SECOND) {
            for (int word = 0; word < 5; word++) {
              p.words().load(page + 8L * word);
            }
          }
        };
    Program onTheClock =
        p -> {
          while (p.tasks().nanoTime() < 120 * SECOND) {
            Thread.onSpinWait();
          }
        };
    Report report = check(onWords, onTheClock);
    assertThat(report.time()).isBetween(Duration.ofMinutes(2), Duration.ofSeconds(121));
    assertThat(report.calls()).isLessThan(100_000);
  }

  @Test
  void aTickerKeepsItsPace() {
    Report report =
        check(
            p -> {
              for (int tick = 0; tick < 1000; tick++) {
                p.descriptors().poll(new int[0], new int[0], 25 * MILLISECOND);
              }
            });
    assertThat(report.time()).isBetween(Duration.ofSeconds(25), Duration.ofMillis(25_010));
  }

  @Test
  void readingTheClockChangesNothing() {
    Program quiet = p -> p.tasks().sleep(5);
    Program curious =
        p -> {
          assertThat(p.tasks().nanoTime()).isEqualTo(p.tasks().nanoTime());
          quiet.run(p);
        };
    assertThat(check(curious, quiet).traceHash()).isEqualTo(check(quiet, quiet).traceHash());
  }

  @Test
  void aDeadlockSaysWhoWaitsForWhatAndUnwindsItsThreads() {
    var unwound = new AtomicBoolean();
    Report report =
        run(
            TWO_GPUS,
            p -> {
              Tasks.Monitor monitor = p.tasks().newMonitor();
              monitor.lock();
              try {
                p.tasks().start("second", monitor::lock).join(Long.MAX_VALUE);
              } finally {
                unwound.set(true);
              }
            });
    Hang hang = report.hang().orElseThrow();
    assertThat(hang.kind()).isEqualTo(Hang.Kind.DEADLOCK);
    assertThat(hang.toString())
        .contains("main of process 0 waits for the end of second")
        .contains("second of process 0 waits for a monitor that main holds")
        .contains("SchedulingTest");
    assertThat(unwound).isTrue();
  }

  @Test
  void endlessRunsMeetALimit() {
    Program endless =
        p -> {
          while (true) {
            p.tasks().sleep(SECOND);
          }
        };
    assertThat(run(TWO_GPUS, endless).hang()).map(Hang::kind).hasValue(Hang.Kind.TIME_LIMIT);
    assertThat(run(Simulation.on(TWO_GPUS).callLimit(10).build(), endless).hang())
        .map(Hang::kind)
        .hasValue(Hang.Kind.CALL_LIMIT);
  }

  @Test
  void aThreadBlockedOutsideIsReportedWithItsStack() {
    var never = new CountDownLatch(1);
    Simulation simulation = Simulation.on(TWO_GPUS).watchdog(Duration.ofSeconds(1)).build();
    Hang hang = run(simulation, _ -> never.await()).hang().orElseThrow();
    assertThat(hang.kind()).isEqualTo(Hang.Kind.BLOCKED_OUTSIDE);
    assertThat(hang.waiters().getFirst().stack().toString()).contains("CountDownLatch.await");
  }

  @Test
  void aForeignThreadIsToldWhatToDo() {
    Platform platform = Simulation.on(TWO_GPUS).build().newProcess().platform();
    assertThatThrownBy(() -> platform.sockets().create()).hasMessageContaining("freeRunning");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void anInterruptEndsEachKindOfWait(boolean throughThePlatform) {
    List<Program> waits =
        List.of(
            p -> p.tasks().sleep(Long.MAX_VALUE),
            p -> {
              long word = p.memory().mapAnonymous(16);
              p.words().awaitChange(word, 0, word + 8, Long.MAX_VALUE);
            },
            p -> {
              Tasks.Monitor monitor = p.tasks().newMonitor();
              monitor.lock();
              try {
                monitor.await(Long.MAX_VALUE);
              } finally {
                monitor.unlock();
              }
            });
    for (Program wait : waits) {
      var real = new AtomicReference<Thread>();
      check(
          p -> {
            Tasks.Task task =
                p.tasks()
                    .start(
                        "waiter",
                        () -> {
                          real.set(Thread.currentThread());
                          assertThatThrownBy(() -> wait.run(p))
                              .isInstanceOf(InterruptedException.class);
                          assertThat(Thread.currentThread().isInterrupted()).isFalse();
                        });
            assertThat(task.join(SECOND)).isFalse();
            if (throughThePlatform) {
              task.interrupt();
            } else {
              real.get().interrupt();
            }
            assertThat(task.join(SECOND)).isTrue();
          });
    }
  }

  @Test
  void aThreadsOwnFlagOutlastsADeafWait() {
    check(
        p -> {
          Thread.currentThread().interrupt();
          p.descriptors().poll(new int[0], new int[0], SECOND);
          assertThat(p.tasks().nanoTime()).isGreaterThanOrEqualTo(SECOND);
          assertThatThrownBy(() -> p.tasks().sleep(0)).isInstanceOf(InterruptedException.class);
        },
        p -> p.tasks().sleep(MILLISECOND));
  }

  @Test
  void aMonitorIsReentrantAcrossAWait() {
    check(
        p -> {
          Tasks.Monitor monitor = p.tasks().newMonitor();
          monitor.lock();
          monitor.lock();
          p.tasks()
              .start(
                  "signaller",
                  () -> {
                    monitor.lock();
                    monitor.signalAll();
                    monitor.unlock();
                  });
          monitor.await(Long.MAX_VALUE);
          monitor.unlock();
          monitor.unlock();
          assertThatThrownBy(monitor::unlock).isInstanceOf(IllegalMonitorStateException.class);
        });
  }
}
