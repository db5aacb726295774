package dev.muster.conformance.differential;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.conformance.differential.play.Sequence;
import dev.muster.conformance.differential.play.Theme;
import dev.muster.sim.machine.Machine;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Another simulated machine plays the real one, so that there is a difference to find. */
class TallyTest {
  private final Machine machine = Machine.preset("single-h100");

  @Test
  void aDifferenceIsFoundAndShrunkToItsOneMove() throws Exception {
    SimulatedSequenceRunner other =
        new SimulatedSequenceRunner(machine.withEveryGpu(gpu -> gpu.withName("Other")));
    Tally tally = new Tally(new SimulatedSequenceRunner(machine));
    for (int number = 0; number < 20; number++) {
      Sequence sequence = Sequence.generate(List.of(Theme.DEVICES), 1, number);
      tally.add(number, sequence, other.play(sequence));
    }
    tally.shrink(other::play);

    Comparison comparison = tally.comparison();
    assertThat(comparison.agreeing()).isBetween(1, 19);
    assertThat(comparison.differences()).hasSize(1);
    Comparison.Difference difference = comparison.differences().getFirst();
    assertThat(difference.summary()).contains("simulated 'NVIDIA H100", "real 'Other'");
    assertThat(difference.calls().stream().filter(line -> line.startsWith("process")))
        .containsExactly("process 0: use the kept context", "process 0: describe");
    assertThat(difference.calls().getLast()).startsWith("  name(0) = ");
  }
}
