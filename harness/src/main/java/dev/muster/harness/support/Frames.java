package dev.muster.harness.support;

import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;

/** Cuts stacks down to the code that a person has to look at. */
public final class Frames {
  private static final Pattern PLUMBING =
      Pattern.compile(
          "(dev\\.muster\\.sim|dev\\.muster\\.harness\\.(probe|process|concurrent|support)"
              + "|java\\.lang|jdk|java\\.util\\.concurrent\\.locks|org\\.junit|org\\.assertj)\\..*"
              + "|dev\\.muster\\.harness\\.(SimulatedJob|junit\\.SimulatedExtension).*"
              + "|.*\\$Proxy\\d+");

  private Frames() {}

  /** Whether a frame is the harness's, the simulator's or the runtime's own. */
  public static boolean isPlumbing(StackTraceElement frame) {
    return PLUMBING.matcher(frame.getClassName()).matches();
  }

  /** A frame without its module and class loader. */
  public static String text(StackTraceElement frame) {
    return "%s.%s(%s:%d)"
        .formatted(
            frame.getClassName(),
            frame.getMethodName(),
            frame.getFileName(),
            frame.getLineNumber());
  }

  /** The frames of a stack that are not plumbing. */
  public static List<String> of(Throwable stack) {
    return Arrays.stream(stack.getStackTrace())
        .filter(frame -> !isPlumbing(frame))
        .map(Frames::text)
        .toList();
  }
}
