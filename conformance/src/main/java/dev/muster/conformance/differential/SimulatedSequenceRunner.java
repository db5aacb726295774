package dev.muster.conformance.differential;

import dev.muster.conformance.differential.play.Fixtures;
import dev.muster.conformance.differential.play.Mailbox;
import dev.muster.conformance.differential.play.MoveRunner;
import dev.muster.conformance.differential.play.PluginMoves;
import dev.muster.conformance.differential.play.Sequence;
import dev.muster.conformance.differential.play.Turn;
import dev.muster.platform.Platform;
import dev.muster.platform.Tasks;
import dev.muster.sim.Report;
import dev.muster.sim.ScriptedPlugin;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.Simulation;
import dev.muster.sim.Violation;
import dev.muster.sim.machine.Machine;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Plays each sequence in a simulation of its own, where move n has the nth minute to itself. */
final class SimulatedSequenceRunner {
  private static final Duration TURN = Duration.ofMinutes(1);

  private final Simulation.Builder simulations;
  private final List<String> busIds;

  SimulatedSequenceRunner(Machine machine) {
    this.busIds = busIds(machine);
    this.simulations =
        Simulation.on(withoutMadeUpSymbol(machine))
            .timeLimit(Duration.ofDays(1))
            .plugin(PluginMoves.LIBRARY, ScriptedPlugin.version(0));
    Differential.kernels().forEach(simulations::kernel);
  }

  /** The simulator believes in any function named like the driver's, unless told otherwise. */
  private static Machine withoutMadeUpSymbol(Machine machine) {
    return machine.withDriver(machine.driver().without(Turn.MADE_UP_SYMBOL));
  }

  /** The PCI address of each device that a process sees. */
  static List<String> busIds(Machine machine) {
    return machine.view(machine.process(0)).cudaDevices().stream()
        .map(gpu -> machine.gpus().get(gpu).busId())
        .toList();
  }

  List<String> play(Sequence sequence) {
    return play(sequence, null);
  }

  /** What the simulator reports, such as an undefined use, is added to the answer of its move. */
  List<String> play(Sequence sequence, @Nullable Transcript transcript) {
    Simulation simulation = simulations.build();
    List<Turn> moves = sequence.moves();
    List<String> answers = new ArrayList<>(Collections.nCopies(moves.size(), MoveRunner.DEAD));
    Mailbox mailbox = Mailbox.empty("/dev/shm", busIds);
    for (int index = 0; index < sequence.theme().processes(); index++) {
      SimulatedProcess process = simulation.newProcess();
      Platform platform = process.platform();
      Fixtures fixtures = new Fixtures(transcript == null ? platform : transcript.watch(platform));
      process.start("player", () -> playPart(process, fixtures, moves, mailbox, answers));
    }
    for (int i = 0; i < moves.size(); i++) {
      Turn move = moves.get(i);
      if (transcript != null) {
        simulation.after(TURN.multipliedBy(i), () -> transcript.begin(move));
      }
      if (move.isFatal()) {
        simulation.after(startOf(i), () -> mailbox.bury(move.process()));
      }
    }
    addProblems(simulation.run(), sequence, answers);
    return answers;
  }

  private static void playPart(
      SimulatedProcess process,
      Fixtures fixtures,
      List<Turn> moves,
      Mailbox mailbox,
      List<String> answers)
      throws InterruptedException {
    Tasks tasks = process.platform().tasks();
    MoveRunner runner = new MoveRunner(fixtures);
    for (int i = 0; i < moves.size(); i++) {
      Turn move = moves.get(i);
      if (move.process() == process.index()) {
        tasks.sleep(startOf(i).toNanos() - tasks.nanoTime());
        if (move.action().equals(Turn.KILL)) {
          process.kill();
        }
        answers.set(i, runner.play(move, mailbox));
      }
    }
    fixtures.close();
  }

  private static Duration startOf(int move) {
    return TURN.multipliedBy(move).plusSeconds(1);
  }

  private static void addProblems(Report report, Sequence sequence, List<String> answers) {
    int last = answers.size() - 1;
    for (Violation violation : report.violations()) {
      int move = (int) Math.min(last, violation.nanos() / TURN.toNanos());
      answers.set(move, answers.get(move) + " " + violation.kind());
    }
    // The simulator counts what went with a destroyed context as leaked.
    boolean leaked = !report.leaks().isEmpty() && !sequence.theme().destroysContexts();
    if (leaked || report.hang().isPresent() || !report.uncaught().isEmpty()) {
      answers.set(last, answers.get(last) + " " + report.problems().getFirst());
    }
  }
}
