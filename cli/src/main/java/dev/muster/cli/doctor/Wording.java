package dev.muster.cli.doctor;

import dev.muster.sim.machine.NumberList;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Pieces of the doctor's sentences. */
final class Wording {
  private static final int ITEMS_SHOWN = 12;

  private Wording() {}

  /** A size that need not be exact. */
  static String size(long bytes) {
    int power = Math.min((63 - Long.numberOfLeadingZeros(Math.max(1, bytes))) / 10, 4);
    String number = String.format(Locale.ROOT, "%.1f", bytes / Math.pow(1024, power));
    return number.replace(".0", "") + " " + List.of("B", "KiB", "MiB", "GiB", "TiB").get(power);
  }

  /** A measured number, to about three digits. */
  static String figure(double value) {
    return String.format(Locale.ROOT, value < 100 ? "%.1f" : "%.0f", value);
  }

  /** The first dozen items, and how many more there are. */
  static String list(List<String> items) {
    return items.stream().limit(ITEMS_SHOWN).collect(Collectors.joining(", "))
        + (items.size() > ITEMS_SHOWN ? " and " + (items.size() - ITEMS_SHOWN) + " more" : "");
  }

  /** One text where all GPUs agree, or else each text with its GPUs. */
  static String byGpu(Map<Integer, String> texts) {
    Map<String, List<Integer>> gpus = new LinkedHashMap<>();
    new TreeMap<>(texts)
        .forEach((gpu, text) -> gpus.computeIfAbsent(text, _ -> new ArrayList<>()).add(gpu));
    return gpus.entrySet().stream()
        .map(
            entry ->
                (gpus.size() == 1 ? "" : "GPU " + NumberList.format(entry.getValue()) + " ")
                    + entry.getKey())
        .collect(Collectors.joining("; "));
  }
}
