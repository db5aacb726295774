package dev.muster.conformance.differential.play;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/**
 * What the two processes of a sequence tell each other outside the platform. Moves change it.
 *
 * @param directory an empty directory on a tmpfs, which also makes abstract socket names unique
 * @param busIds the PCI address of each device
 * @param offers the allocations that have been exported and not freed
 * @param opened an offer for each time that the other process has it open
 * @param written the memory whose first word has been written, and so is not garbage
 */
public record Mailbox(
    String directory,
    List<String> busIds,
    List<Offer> offers,
    List<Offer> opened,
    Set<String> written) {

  /** The names that moves make in the directory. */
  public static final List<String> FILE_NAMES = List.of("a", "b");

  /** An allocation, with its IPC handle. */
  public record Offer(int owner, String content, String handle, long bytes) {}

  /** The mailbox at the start of a sequence. */
  public static Mailbox empty(String directory, List<String> busIds) {
    return new Mailbox(directory, busIds, new ArrayList<>(), new ArrayList<>(), new TreeSet<>());
  }

  /** Notes that a process has died, and so has nothing open. */
  public void bury(int process) {
    opened.removeIf(offer -> offer.owner() != process);
  }
}
