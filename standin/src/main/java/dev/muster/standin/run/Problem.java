package dev.muster.standin.run;

import dev.muster.harness.Breach;
import dev.muster.sim.Violation;
import dev.muster.standin.client.NativeStack;
import dev.muster.standin.client.Symbols;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Something that went wrong in a run, with the stacks that show where. */
public record Problem(Breach.Kind kind, String headline, List<Labelled> stacks) {
  private static final int FRAMES_SHOWN = 16;
  private static final Pattern NUMBERS = Pattern.compile("0x\\p{XDigit}+|\\d+");

  /** A stack, and what was done there. */
  public record Labelled(String label, NativeStack stack) {}

  static Problem of(Violation violation) {
    return new Problem(
        Breach.Kind.VIOLATION,
        violation.message().startsWith(violation.process())
            ? violation.message()
            : violation.process() + ": " + violation.message(),
        violation.stacks().stream()
            .map(each -> new Labelled(each.label(), NativeStack.of(each.frames())))
            .toList());
  }

  /** A leak of {@code count} of the things that were left. */
  public static Problem of(Observed.Left left, int count) {
    String what = left.resource().name().toLowerCase(Locale.ROOT).replace('_', ' ');
    long bytes = left.bytes() / left.count() * count;
    String amount =
        (count == 1 ? "" : count + " times ")
            + what
            + (bytes == 0 ? "" : String.format(Locale.ROOT, " (%,d bytes)", bytes));
    return new Problem(
        Breach.Kind.LEAK,
        "rank " + left.rank() + " left " + amount + " behind",
        List.of(new Labelled("from " + left.site().entry().call(), left.site().stack())));
  }

  /** What problems with one cause have in common. */
  public String cause(Symbols symbols) {
    // A thread that hangs may be spinning, so only the function that it is in counts.
    Stream<String> places =
        stacks.stream()
            .map(
                each ->
                    kind == Breach.Kind.HANG
                        ? innermostOwnFunction(each.stack, symbols)
                        : each.stack.id());
    String general = kind == Breach.Kind.LEAK ? "" : NUMBERS.matcher(headline).replaceAll("#");
    return kind + general + places.distinct().sorted().toList();
  }

  public Breach toBreach(Symbols symbols) {
    symbols.learn(stacks.stream().map(Labelled::stack).toList());
    var text = new StringBuilder(headline);
    for (Labelled each : stacks) {
      List<String> frames = symbols.describe(each.stack);
      text.append("\n  ").append(each.label);
      frames.stream().limit(FRAMES_SHOWN).forEach(frame -> text.append("\n    at ").append(frame));
    }
    return new Breach(kind, text.toString());
  }

  private static String innermostOwnFunction(NativeStack stack, Symbols symbols) {
    List<NativeStack.Frame> own =
        stack.frames().stream()
            .dropWhile(frame -> frame.fileName().matches("lib(c|pthread|stdc\\+\\+)[.-].*"))
            .limit(1)
            .toList();
    return symbols.describe(new NativeStack(own)).stream()
        .map(line -> line.replaceFirst(" \\(.*|\\+0x.*", ""))
        .reduce("", (_, outer) -> outer);
  }
}
