package dev.muster.cuda.launch;

import dev.muster.MusterException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Slurm's lists of hosts, such as {@code gpu[07-09,12],cpu1}. */
final class HostList {
  private static final int MOST_HOSTS = 65_536;
  private static final Pattern PART = Pattern.compile("\\G(?:([\\w.-]++)|\\[([\\d,-]++)]|,)");
  private static final Pattern RANGE = Pattern.compile("(\\d{1,9})(?:-(\\d{1,9}))?");

  private HostList() {}

  /** The hosts, in order. There is at least one. */
  static List<String> expand(String list) {
    List<String> hosts = new ArrayList<>();
    List<String> begun = List.of("");
    int end = 0;
    for (Matcher part = PART.matcher(list + ","); part.find(); end = part.end()) {
      if (part.group().equals(",")) {
        begun.stream().filter(host -> !host.isEmpty()).forEach(hosts::add);
        begun = List.of("");
        continue;
      }
      List<String> endings =
          part.group(1) != null ? List.of(part.group(1)) : numbers(part.group(2), list);
      if (hosts.size() + (long) begun.size() * endings.size() > MOST_HOSTS) {
        throw notUnderstood(list);
      }
      begun = begun.stream().flatMap(start -> endings.stream().map(start::concat)).toList();
    }
    if (end <= list.length() || hosts.isEmpty()) {
      throw notUnderstood(list);
    }
    return hosts;
  }

  /** Each has as many digits as the first of its range, at least. */
  private static List<String> numbers(String ranges, String list) {
    List<String> numbers = new ArrayList<>();
    for (String text : ranges.split(",", -1)) {
      Matcher range = RANGE.matcher(text);
      if (!range.matches()) {
        throw notUnderstood(list);
      }
      int first = Integer.parseInt(range.group(1));
      int last = range.group(2) == null ? first : Integer.parseInt(range.group(2));
      if (last < first || numbers.size() + last - first >= MOST_HOSTS) {
        throw notUnderstood(list);
      }
      for (int number = first; number <= last; number++) {
        String digits = Integer.toString(number);
        numbers.add("0".repeat(Math.max(0, range.group(1).length() - digits.length())) + digits);
      }
    }
    return numbers;
  }

  private static MusterException notUnderstood(String list) {
    return LaunchErrors.invalid(
        "Slurm's list of hosts, '" + list + "', is not a list of at most " + MOST_HOSTS + " hosts",
        "Start the job with srun, or set MUSTER_RANK, MUSTER_RANKS and MUSTER_ROOT.");
  }
}
