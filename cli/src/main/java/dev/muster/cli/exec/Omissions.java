package dev.muster.cli.exec;

import dev.muster.cli.console.Json;
import dev.muster.cli.console.Units;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** What the stand-in did not do, which every summary says. */
record Omissions(List<String> skippedKernels, List<String> unsupported, List<String> notes) {
  private static final int NAMES_SHOWN = 5;
  private static final int LONGEST_NAME = 80;

  Json addTo(Json json) {
    return json.with("skippedKernels", skippedKernels)
        .with("unsupported", unsupported)
        .with("notes", notes);
  }

  /** Whole lines, each starting with {@code prefix}. */
  String text(String prefix) {
    List<String> lines = new ArrayList<>();
    if (!skippedKernels.isEmpty()) {
      lines.add(
          "Skipped "
              + Units.count(skippedKernels.size(), "kernel")
              + " for want of a stand-in, so results that depend on a kernel are wrong: "
              + some(skippedKernels));
    }
    if (!unsupported.isEmpty()) {
      lines.add("Answered NOT_SUPPORTED to what the stand-in lacks: " + some(unsupported));
    }
    lines.addAll(notes);
    return lines.stream().map(line -> prefix + line + "\n").collect(Collectors.joining());
  }

  private static String some(List<String> names) {
    return names.stream()
            .limit(NAMES_SHOWN)
            .map(
                name ->
                    name.length() > LONGEST_NAME ? name.substring(0, LONGEST_NAME) + "..." : name)
            .collect(Collectors.joining(", "))
        + (names.size() > NAMES_SHOWN ? " and " + (names.size() - NAMES_SHOWN) + " more." : ".");
  }
}
