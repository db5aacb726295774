package dev.muster.harness;

import dev.muster.harness.fault.Fault;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.OptionalInt;
import java.util.stream.Collectors;

/**
 * A trial as text, in the flags of {@code muster run}.
 *
 * @param ranks the size of the job, if it is given
 */
record ReplayLine(OptionalInt ranks, Trial trial) {
  private static final String FORM = "Write it as --ranks 2 --seed 5 --fault 1:mmap:2=ENOMEM.";

  static String format(int ranks, Trial trial) {
    return "--ranks "
        + ranks
        + " --seed "
        + trial.seed()
        + trial.faults().stream().map(fault -> " --fault " + fault).collect(Collectors.joining());
  }

  static ReplayLine parse(String line) {
    Iterator<String> words =
        Arrays.stream(line.replaceAll("(--[a-z]+)=", "$1 ").split("[\\s\"'`\\\\\u00a0\ufeff]+", -1))
            .filter(word -> !word.isEmpty())
            .iterator();
    OptionalInt ranks = OptionalInt.empty();
    long seed = 0;
    List<Fault> faults = new ArrayList<>();
    while (words.hasNext()) {
      String flag = words.next();
      try {
        switch (flag) {
          case "--ranks" -> ranks = OptionalInt.of(Integer.parseInt(value(flag, words)));
          case "--seed" -> seed = Long.parseLong(value(flag, words));
          case "--fault" -> faults.addAll(Fault.parseAll(value(flag, words)));
          default ->
              throw new IllegalArgumentException("a replay line has no " + flag + ". " + FORM);
        }
      } catch (NumberFormatException e) {
        throw new IllegalArgumentException(flag + " takes a whole number. " + FORM, e);
      }
    }
    return new ReplayLine(ranks, Trial.of(seed, faults));
  }

  private static String value(String flag, Iterator<String> words) {
    if (!words.hasNext()) {
      throw new IllegalArgumentException(flag + " needs a value. " + FORM);
    }
    return words.next();
  }
}
