package dev.muster.platform;

import dev.muster.Internal;
import dev.muster.PreMulSum;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one kernel runs: tracks, each a sequence of loops. A block takes whichever track can go on,
 * so no track waits for another. {@code Interpreter} defines the meaning, and {@code steps.cu} does
 * the same on a GPU.
 *
 * <p>A list that cannot finish holds its stream until the host sets {@link #STATUS}. Once a block
 * has aborted, it skips every later list with the same scratch memory.
 *
 * @param ports one for each peer that a step names
 * @param scale what reductions multiply this rank's own elements by, if anything
 * @param scratch {@link #SCRATCH_BYTES} of device memory, zero before the first list, which lists
 *     use one at a time
 * @param control the rank's words of pinned host memory, at the offsets below
 * @param doorbell the number of the word that this rank sets among each peer's doorbells
 * @param resumes whether it goes on from where the launch before it yielded
 * @param yields whether a block that would have to wait ends instead
 */
@Internal
public record StepList(
    List<List<Loop>> tracks,
    List<Port> ports,
    @Nullable PreMulSum scale,
    long scratch,
    long control,
    int doorbell,
    boolean resumes,
    boolean yields) {
  /** The 4 KiB of a kernel's parameters, in 64-bit words. */
  public static final int MAX_WORDS = 512;

  /** The most ports in a list, and the most tracks: one for each lane of a warp. */
  public static final int MAX_PORTS = 32;

  /** The largest grid. */
  public static final int MAX_BLOCKS = 64;

  /** The threads in a block. */
  public static final int THREADS = 576;

  /** The size of one block's part of the scratch memory. A part for the grid comes first. */
  public static final int BLOCK_SCRATCH_BYTES = 320;

  /** The size of the scratch memory. */
  public static final int SCRATCH_BYTES = (1 + MAX_BLOCKS) * BLOCK_SCRATCH_BYTES;

  /** The word in which the host tells blocks that wait what to do. With 0 they go on waiting. */
  public static final int STATUS = 0;

  /** The status that makes them fail the context, by a device-side assertion. */
  public static final long FAIL = 1;

  /** The status that makes them end, once no peer is using this rank's memory in place. */
  public static final long ABORT = 2;

  /** The status that makes them end at once. */
  public static final long ABORT_NOW = 3;

  /** The word that gets a launch's ticket when it ends, unless the ticket is 0. */
  public static final int DONE = 64;

  /** Five words for a mismatch: one more than the peer, this rank's signature, and the peer's. */
  public static final int MISMATCH = 128;

  /**
   * A word for each block. While the block has yielded or has long been waiting, its low half is
   * one more than a peer that it waits for, and its high half changes whenever it has got further.
   * Otherwise it is 0.
   */
  public static final int WAITS = 192;

  /**
   * Words on which a stream can wait between the launches of a list that yields. Block 0 of a peer
   * sets word 0 and its own word whenever it posts. As it yields, block 0 of this rank clears word
   * 0 and those of the peers that it waits for, and sets the others. Only low halves change, so the
   * host can release the stream for good through the high halves.
   */
  public static final int DOORBELLS = WAITS + MAX_BLOCKS * Long.BYTES;

  private static final int HEADER_WORDS = 5;
  private static final int PORT_WORDS = 6;

  /** Copies the lists. */
  public StepList {
    tracks = List.copyOf(tracks);
    ports = List.copyOf(ports);
  }

  /** Whether one kernel takes these tracks, with this many ports. */
  public static boolean fits(List<List<Loop>> tracks, int ports) {
    int words = HEADER_WORDS + tracks.size() + ports * PORT_WORDS;
    for (List<Loop> track : tracks) {
      for (Loop loop : track) {
        words += loop.words();
      }
    }
    return words <= MAX_WORDS && ports <= MAX_PORTS && tracks.size() <= MAX_PORTS;
  }

  /** The same steps as one of several launches. */
  public StepList asLaunch(boolean resumes, boolean yields) {
    return new StepList(tracks, ports, scale, scratch, control, doorbell, resumes, yields);
  }

  /** The grid size. */
  public int blocks() {
    int blocks = 1;
    for (int t = 0; t < tracks.size(); t++) {
      List<Loop> track = tracks.get(t);
      for (int i = 0; i < track.size(); i++) {
        blocks = Math.max(blocks, track.get(i).blocks());
      }
    }
    return blocks;
  }

  /** The place of a peer's port. */
  public int portOf(int peer) {
    int index = 0;
    while (ports.get(index).peer() != peer) {
      index++;
    }
    return index;
  }
}
