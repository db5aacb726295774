package dev.muster.cli.doctor;

import dev.muster.cli.console.Units;
import dev.muster.cli.doctor.survey.PeerSurvey;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Judges peer access, as claimed and as proved. */
final class PeerChecks {

  private PeerChecks() {}

  static List<Check> of(PeerSurvey peers) {
    if (peers.pairs().isEmpty()) {
      return Stream.of("claimed", "proved")
          .map(word -> Check.skipped("peer access " + word, "there are fewer than 2 GPUs"))
          .toList();
    }
    List<PeerSurvey.Pair> none = peers.with(PeerSurvey.Finding.NOT_CLAIMED);
    int claimed = peers.pairs().size() - none.size();
    String count = claimed + " of " + Units.count(peers.pairs().size(), "pair");
    return List.of(
        none.isEmpty()
            ? Check.passed("peer access claimed", count)
            : Check.warning(
                "peer access claimed",
                count + "; " + names(none) + " will link through host memory",
                "Keep a job on GPUs that are peers. GeForce cards and MIG slices have no peer access."),
        proved(peers, claimed));
  }

  private static Check proved(PeerSurvey peers, int claimed) {
    String name = "peer access proved";
    int proved = peers.with(PeerSurvey.Finding.PROVED).size();
    List<PeerSurvey.Pair> untried = peers.with(PeerSurvey.Finding.UNTRIED);
    if (untried.size() == claimed) {
      return Check.skipped(name, claimed == 0 ? "none is claimed" : "no job ran on those GPUs");
    }
    List<String> details =
        new ArrayList<>(List.of(proved + " of " + Units.count(claimed, "claimed pair")));
    List<String> remedies = new ArrayList<>();
    for (PeerSurvey.Finding finding :
        List.of(
            PeerSurvey.Finding.WRITES_DROPPED,
            PeerSurvey.Finding.ENABLE_FAILS,
            PeerSurvey.Finding.NO_SLOT)) {
      if (!peers.with(finding).isEmpty()) {
        List<String> words = explain(finding);
        details.add(words.getFirst() + " for " + names(peers.with(finding)));
        remedies.add(words.getLast());
      }
    }
    if (!untried.isEmpty()) {
      details.add("no job ran on " + names(untried));
    }
    // Muster falls back on such a pair, but other libraries believe the driver and hang.
    Check.Status status =
        !peers.with(PeerSurvey.Finding.WRITES_DROPPED).isEmpty()
            ? Check.Status.FAILED
            : remedies.isEmpty() ? Check.Status.PASSED : Check.Status.WARNING;
    return new Check(name, status, String.join("; ", details), String.join(" ", remedies));
  }

  /** The cause and the remedy. */
  private static List<String> explain(PeerSurvey.Finding finding) {
    return switch (finding) {
      case WRITES_DROPPED ->
          List.of(
              "writes never land",
              "Turn off PCIe ACS (`lspci -vvv | grep ACSCtl` shows SrcValid+) or boot with iommu=pt. Muster uses host memory meanwhile; NCCL needs NCCL_P2P_DISABLE=1.");
      case NO_SLOT ->
          List.of(
              "no peer slot is free", "A GPU has 8 peers at most: stop the jobs that hold them.");
      default ->
          List.of(
              "enabling it fails",
              "Check the IOMMU and the size of BAR1 (`nvidia-smi -q -d MEMORY`), or update the driver.");
    };
  }

  private static String names(List<PeerSurvey.Pair> pairs) {
    return Wording.list(pairs.stream().map(pair -> pair.a() + "-" + pair.b()).toList());
  }
}
