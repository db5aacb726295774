package dev.muster.grid;

import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.platform.Tasks;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/**
 * Exchanges faces with a rank's neighbours on a {@link Grid}: through a window within the node, and
 * over the network beyond it.
 *
 * {@snippet :
 * grid.faces().forEach(face -> halo.write(face, edge(face)));
 * halo.start();
 * updateInterior();
 * halo.await();
 * grid.faces().forEach(face -> halo.read(face, ghosts(face)));
 * }
 *
 * <p>All ranks make the same exchanges, one thread at a time. From {@link #start} to {@link #await}
 * the halo has the grid's communicator to itself, and other halos are out of turn; one that was
 * split from it may be used meanwhile. A call out of turn throws {@code INVALID_USAGE}, and one
 * with a segment that is not the face's size {@code INVALID_ARGUMENT}; neither changes anything.
 * Other failures end the job, as on the {@link Communicator}.
 */
public final class Halo implements AutoCloseable {
  private enum State {
    IDLE("no exchange has been started", "Call start first."),
    STARTED("an exchange is in progress", "Call await first."),
    CLOSED("the halo is closed", "Close it only after its last use.");

    final String detail;
    final String remedy;

    State(String detail, String remedy) {
      this.detail = detail;
      this.remedy = remedy;
    }
  }

  private final Grid grid;
  private final int rank;
  private final Window window;
  private final Slots slots;
  private final Routes routes;
  private final TransferThread transferThread;
  private State state = State.IDLE;
  private long exchanges;

  private Halo(
      Grid grid, Window window, Slots slots, Routes routes, TransferThread transferThread) {
    this.grid = grid;
    this.rank = grid.communicator().rank();
    this.window = window;
    this.slots = slots;
    this.routes = routes;
    this.transferThread = transferThread;
  }

  static Halo open(Grid grid, Tasks tasks, WindowOptions options, long[] faceBytes) {
    Communicator comm = grid.communicator();
    Problems.requireAgreement(comm, Slots.describe(faceBytes), "Give every rank the same sizes.");
    Slots slots = new Slots(grid.extents(), faceBytes);
    Window window = createWindow(comm, slots.windowBytes(), options);
    try {
      return new Halo(
          grid, window, slots, Routes.agree(grid, window, slots), new TransferThread(comm, tasks));
    } catch (MusterException e) {
      try (window) {
        throw e;
      }
    }
  }

  /** Nodes differ in the kinds that they can use, so one may refuse what the others accept. */
  private static Window createWindow(Communicator comm, long bytes, WindowOptions options) {
    Window window;
    try {
      window = comm.node().createWindow(bytes, options);
    } catch (MusterException e) {
      if (comm.failure().isEmpty()) {
        Problems.requireNoRefusal(comm, Optional.of(e.failure()));
      }
      throw e;
    }
    try {
      Problems.requireNoRefusal(comm, Optional.empty());
      return window;
    } catch (MusterException e) {
      try (window) {
        throw e;
      }
    }
  }

  /** Whether what leaves by this face is copied straight into the neighbour's memory. */
  public boolean isShared(Face face) {
    return routes.puts().stream().anyMatch(put -> put.face().equals(face));
  }

  /** Sets what goes to the neighbour beyond a face. It stays until it is written again. */
  public void write(Face face, MemorySegment source) {
    requireTurn();
    window.put(rank, slots.outgoing(face), whole(face, source));
  }

  /**
   * Gives what the last exchange brought from the neighbour beyond a face; before the first, zeros.
   */
  public void read(Face face, MemorySegment target) {
    requireTurn();
    window.get(rank, slots.incoming(face, exchanges), whole(face, target));
  }

  /**
   * Where a kernel may put a face, in place of {@link #write}. It must have ended before {@link
   * #start}. The address never changes.
   */
  public long outgoing(Face face) {
    return window.address(rank).orElseThrow() + slots.outgoing(face);
  }

  /**
   * Where a kernel finds a face, in place of {@link #read}. It is good until the next {@link
   * #start}.
   */
  public long incoming(Face face) {
    require(State.IDLE);
    return window.address(rank).orElseThrow() + slots.incoming(face, exchanges);
  }

  /**
   * Sends every face on its way. It waits for this rank's copies within the node, and for no peer.
   */
  public void start() {
    requireTurn();
    exchanges++;
    try {
      putFaces();
    } catch (MusterException e) {
      throw transferThread.endJob(e);
    }
    if (routes.needsTransfers()) {
      transferThread.carry(routes.transfers().get((int) (exchanges % 2)));
    }
    state = State.STARTED;
  }

  /** Waits until every neighbour's face has arrived, and this rank's may be written again. */
  public void await() {
    require(State.STARTED);
    state = State.IDLE;
    if (routes.needsTransfers()) {
      transferThread.await();
    }
    try {
      for (int signaller : routes.signallers()) {
        window.awaitSignal(signaller);
      }
    } catch (MusterException e) {
      throw transferThread.endJob(e);
    }
  }

  /**
   * Lets go, without needing any peer. Sends and receives in progress get a second, and then the
   * job is aborted. Closing twice is harmless.
   */
  @Override
  public void close() {
    state = State.CLOSED;
    transferThread.dismiss();
    window.close();
  }

  boolean isClosed() {
    return state == State.CLOSED;
  }

  boolean isStarted() {
    return state == State.STARTED;
  }

  private void putFaces() {
    for (Routes.Put put : routes.puts()) {
      Face face = put.face();
      window.put(
          put.rank(),
          slots.incoming(face.opposite(), exchanges),
          slots.outgoing(face),
          slots.bytes(face));
      window.signal(put.rank());
    }
  }

  private void requireTurn() {
    require(State.IDLE);
    grid.requireNoExchange();
  }

  private MemorySegment whole(Face face, MemorySegment segment) {
    if (segment.byteSize() != slots.bytes(face)) {
      throw Problems.misuse(
          Result.INVALID_ARGUMENT,
          "the segment has "
              + segment.byteSize()
              + " bytes, but a face on axis "
              + face.axis()
              + " has "
              + slots.bytes(face),
          "Pass a segment of the face's size.");
    }
    return segment;
  }

  private void require(State wanted) {
    if (state != wanted) {
      throw Problems.misuse(Result.INVALID_USAGE, state.detail, state.remedy);
    }
  }
}
