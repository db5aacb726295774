package dev.muster.sim.gpu;

import dev.muster.platform.Loop;
import dev.muster.platform.Move;
import dev.muster.platform.StepList;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Runs a step list. The seed picks which of the blocks that have room takes the next step. */
final class StepKernel extends Work {
  private final StepList list;
  private final long ticket;
  private final int grid;
  private final List<StepBlock> runnable = new ArrayList<>();
  private final List<StepBlock> waiting = new ArrayList<>();
  private int admitted;
  private boolean aborted;
  private boolean ended;

  StepKernel(SimStream stream, StepList list, long ticket) {
    super(stream, "a step list");
    this.list = list;
    this.ticket = ticket;
    this.grid = list.blocks();
  }

  /** The first way in which a list is one that the real kernel could not run, if it is. */
  static Optional<String> flaw(StepList list) {
    return StepList.fits(list.tracks(), list.ports().size()) && list.blocks() <= StepList.MAX_BLOCKS
        ? Optional.empty()
        : Optional.of("launched a list that is larger than a kernel takes");
  }

  @Override
  boolean advance() {
    if (ended) {
      return true;
    }
    admit();
    if (runnable.isEmpty() && waiting.isEmpty()) {
      return admitted == grid ? end() : waitForRoom(grid);
    }
    // Whatever woke the kernel, every block may have something new to see. None may miss a word
    // that changes before the kernel sleeps, so they are all tried in one step.
    boolean advanced = !runnable.isEmpty();
    List<StepBlock> turn =
        advanced
            ? List.of(
                runnable.remove(
                    context.driverState.client.scheduler().random().index(runnable.size())))
            : List.copyOf(waiting);
    if (!advanced) {
      waiting.clear();
    }
    for (StepBlock block : turn) {
      switch (block.step()) {
        case RUNNING -> runnable.add(block);
        case WAITING -> waiting.add(block);
        case FAILED -> {
          return failAssertion();
        }
        case ENDED -> {
          advanced = true;
          aborted |= block.hasAborted();
          timeline().join(block.timeline);
        }
      }
    }
    if (advanced || !runnable.isEmpty()) {
      return false;
    }
    waiting.forEach(block -> block.polled.forEach(word -> context.bus.word(word, 8).watch(this)));
    if (admitted < grid) {
      return waitForRoom(grid);
    }
    return waitFor(() -> "a message from rank " + waiting.getFirst().awaitedPeer());
  }

  /** A block that has ended makes room for the next. */
  private void admit() {
    int room = admitted == grid ? 0 : occupy(grid);
    while (admitted < grid && runnable.size() + waiting.size() < room) {
      if (admitted == 0) {
        context.bus.check(list.scratch(), StepList.SCRATCH_BYTES, DeviceBus.By.KERNEL);
        if (!context.queues.scratchInUse.add(list.scratch())) {
          undefined("uses scratch memory that another list is using");
        }
      }
      int index = admitted++;
      StepBlock block =
          new StepBlock(context.bus, list, index, timeline().fork(() -> "block " + index));
      if (block.findsGarbage()) {
        undefined("uses scratch memory that was not zeroed");
      }
      runnable.add(block);
    }
  }

  /** Stores the ticket. The stream turns idle one step later, as on a real device. */
  private boolean end() {
    ended = true;
    context.queues.scratchInUse.remove(list.scratch());
    if (aborted) {
      context.driverState.client.races().collectiveFailed();
      markOutputs();
    }
    if (ticket != 0) {
      context.bus.release(timeline(), list.control() + StepList.DONE);
      context.bus.setLong(list.control() + StepList.DONE, ticket);
    }
    return false;
  }

  /**
   * Tells the race check which of the rank's memory now holds the results of a failed operation.
   */
  private void markOutputs() {
    timeline().askedAt(context.driverState.client.scheduler().now());
    for (Loop loop : list.tracks().stream().flatMap(List::stream).toList()) {
      for (Move move : loop.steps().stream().flatMap(step -> step.moves().stream()).toList()) {
        for (Move.Operand target : move.to()) {
          if (target instanceof Move.Local(long address)) {
            context.bus.noteAborted(timeline(), address, move.count() * loop.type().bytes());
          }
        }
      }
    }
  }

  @Override
  boolean isCollective() {
    return true;
  }
}
