package dev.muster.cuda.launch;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Slurm's list of hosts, such as {@code gpu[07-09,12],cpu1}. */
record HostList(String first, boolean hasMore) {
  private static final Pattern PART = Pattern.compile("\\G(?:([\\w.-]++)|\\[(\\d++)([\\d,-]*+)])");

  static HostList parse(String list) {
    StringBuilder first = new StringBuilder();
    boolean hasMore = false;
    int end = 0;
    for (Matcher part = PART.matcher(list); part.find(); end = part.end()) {
      first.append(part.group(1) != null ? part.group(1) : part.group(2));
      hasMore |= part.group(3) != null && !part.group(3).isEmpty();
    }
    if (end == 0 || (end < list.length() && list.charAt(end) != ',')) {
      throw Problems.invalid(
          "Slurm's list of hosts, '" + list + "', is not understood",
          "Start the job with srun, or set MUSTER_RANK, MUSTER_RANKS and MUSTER_ROOT.");
    }
    return new HostList(first.toString(), hasMore || end < list.length());
  }
}
