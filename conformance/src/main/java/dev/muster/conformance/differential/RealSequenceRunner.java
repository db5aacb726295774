package dev.muster.conformance.differential;

import dev.muster.conformance.differential.play.Mailbox;
import dev.muster.conformance.differential.play.MoveRunner;
import dev.muster.conformance.differential.play.Sequence;
import dev.muster.conformance.differential.play.Turn;
import dev.muster.harness.worker.WorkerJvm;
import dev.muster.sim.machine.Machine;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;

/** Plays sequences in two real processes, which serve until one dies or cannot clean up. */
final class RealSequenceRunner implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  /** Named at random, since it also names abstract sockets. */
  private final Path directory;

  private final List<String> busIds;
  private final List<WorkerJvm> workers = new ArrayList<>();

  /** Started ahead, to take the place of the next to die. */
  private WorkerJvm spare;

  private Mailbox mailbox;

  RealSequenceRunner(Machine machine) {
    try {
      directory = Files.createTempDirectory(Path.of("/dev/shm"), "differential-");
    } catch (IOException e) {
      throw new UncheckedIOException("differential testing needs a writable /dev/shm", e);
    }
    // For Ctrl-C. The last to be registered is deleted first.
    directory.toFile().deleteOnExit();
    Mailbox.FILE_NAMES.forEach(name -> directory.resolve(name).toFile().deleteOnExit());
    busIds = SimulatedSequenceRunner.busIds(machine);
    mailbox = Mailbox.empty(directory.toString(), busIds);
    workers.add(startWorker());
    workers.add(startWorker());
    spare = startWorker();
  }

  List<String> play(Sequence sequence) throws InterruptedException {
    if (sequence.theme().needsNewProcess()) {
      replace(0);
    }
    mailbox = Mailbox.empty(directory.toString(), busIds);
    List<Turn> moves = sequence.moves();
    List<String> answers = new ArrayList<>();
    Set<Integer> begun = new HashSet<>();
    while (answers.size() < moves.size()) {
      List<Turn> run = nextRun(moves.subList(answers.size(), moves.size()));
      answers.addAll(playRun(run, begun.add(run.getFirst().process())));
    }
    for (int i = moves.size() - sequence.theme().processes(); i < moves.size(); i++) {
      if (!answers.get(i).equals(MoveRunner.OK)
          || (i == moves.size() - 1 && sequence.theme().endsProcess())) {
        replace(moves.get(i).process());
        emptyDirectory();
      }
    }
    return answers;
  }

  /** The next moves of one process, which one message can carry. */
  private static List<Turn> nextRun(List<Turn> rest) {
    int length = 1;
    while (length < rest.size()
        && rest.get(length).process() == rest.getFirst().process()
        && !rest.get(length).isFatal()) {
      length++;
    }
    return rest.subList(0, length);
  }

  private List<String> playRun(List<Turn> run, boolean first) throws InterruptedException {
    int process = run.getFirst().process();
    WorkerJvm worker = workers.get(process);
    String fate = MoveRunner.DEAD;
    if (!run.getFirst().action().equals(Turn.KILL)) {
      worker.send(SequenceWorker.JSON.toJson(new SequenceWorker.Request(first, run, mailbox)));
      try {
        Optional<String> text = worker.receive(PATIENCE);
        if (text.isPresent()) {
          SequenceWorker.Reply reply =
              SequenceWorker.JSON.fromJson(text.get(), SequenceWorker.Reply.class);
          mailbox = reply.mailbox();
          return reply.answers();
        }
      } catch (TimeoutException e) {
        fate = "hung";
      }
    }
    worker.close();
    mailbox.bury(process);
    return Collections.nCopies(run.size(), fate);
  }

  private void replace(int process) {
    workers.set(process, spare).close();
    spare = startWorker();
  }

  private static WorkerJvm startWorker() {
    return WorkerJvm.start(
        SequenceWorker.class,
        Map.of(),
        List.of(
            "-XX:TieredStopAtLevel=1",
            "-XX:-CreateCoredumpOnCrash",
            "-XX:+SuppressFatalErrorMessage"));
  }

  private void emptyDirectory() {
    try (Stream<Path> names = Files.list(directory)) {
      for (Path name : names.toList()) {
        Files.delete(name);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    spare.close();
    workers.forEach(WorkerJvm::close);
    emptyDirectory();
    try {
      Files.delete(directory);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
