package dev.muster.grid;

import dev.muster.Communicator;
import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Optional;

/** The errors of grids. None of them ends a job. */
final class Problems {
  private static final String PLACING = "placing ranks on a grid";
  private static final int MAX_QUOTED = 100;

  private Problems() {}

  static MusterException impossible(String detail, String remedy) {
    return new MusterException(Result.INVALID_ARGUMENT, PLACING, detail, remedy);
  }

  static MusterException misuse(Result code, String detail, String remedy) {
    return new MusterException(code, "using a grid", detail, remedy);
  }

  static String quote(String text) {
    return "'" + (text.length() > MAX_QUOTED ? text.substring(0, MAX_QUOTED) + "..." : text) + "'";
  }

  /** Throws the same error on every rank, unless all of them ask for the same. */
  static void requireAgreement(Communicator comm, String wish, String remedy) {
    List<String> wishes = gatherText(comm, wish);
    for (int rank = 1; rank < wishes.size(); rank++) {
      if (!wishes.get(rank).equals(wishes.getFirst())) {
        throw misuse(
            Result.RANK_MISMATCH,
            "rank 0 asks for "
                + wishes.getFirst()
                + " but rank "
                + rank
                + " for "
                + wishes.get(rank),
            remedy);
      }
    }
  }

  /** Throws the first rank's refusal of an argument on every rank, if any has one. */
  static void requireNoRefusal(Communicator comm, Optional<Failure> own) {
    List<String> refusals =
        gatherText(comm, own.map(failure -> failure.detail() + "\n" + failure.remedy()).orElse(""));
    for (int rank = 0; rank < refusals.size(); rank++) {
      List<String> lines = refusals.get(rank).lines().toList();
      if (!lines.isEmpty()) {
        throw misuse(
            Result.INVALID_ARGUMENT,
            "on the node of rank " + rank + ", " + lines.getFirst(),
            lines.getLast());
      }
    }
  }

  static List<String> gatherText(Communicator comm, String text) {
    return comm.allGather(text.getBytes(StandardCharsets.UTF_8)).stream()
        .map(bytes -> new String(bytes, StandardCharsets.UTF_8))
        .toList();
  }
}
