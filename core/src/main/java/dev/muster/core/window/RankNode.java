package dev.muster.core.window;

import dev.muster.Node;
import dev.muster.SharedObject;
import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.core.collective.Engine;
import dev.muster.core.control.Exchange;
import dev.muster.core.link.Holdings;
import dev.muster.core.link.Links;
import dev.muster.core.support.Owner;
import dev.muster.platform.IpcHandle;
import java.util.List;
import java.util.function.IntUnaryOperator;

/** One rank's node. */
public final class RankNode implements Node {
  private static final String BARRIER = "at a node barrier";

  private final Party party;
  private final Windows windows;
  private final List<Integer> leaders;
  private final IntUnaryOperator numbers;

  /** {@code numbers} gives the node of each rank. */
  public RankNode(
      Holdings holdings,
      Exchange exchange,
      Links links,
      Engine engine,
      Calls calls,
      Owner owner,
      List<Integer> leaders,
      IntUnaryOperator numbers) {
    this.party =
        new Party(
            holdings,
            exchange,
            engine,
            calls,
            owner,
            new Meeting(holdings.job(), holdings.waits(), exchange),
            new Releases(holdings.job().platform().tasks()));
    this.windows = new Windows(party, links, numbers.applyAsInt(holdings.job().members().self()));
    this.leaders = leaders;
    this.numbers = numbers;
  }

  @Override
  public int number() {
    return numbers.applyAsInt(party.job().members().self());
  }

  @Override
  public int localRank() {
    return party.index();
  }

  @Override
  public List<Integer> members() {
    return List.copyOf(party.job().members().node());
  }

  @Override
  public List<Integer> leaders() {
    return leaders;
  }

  @Override
  public int numberOf(int rank) {
    var _ = party.indexOf(rank, "looking for a node");
    return numbers.applyAsInt(rank);
  }

  @Override
  public void barrier() {
    party.enter(BARRIER);
    try {
      party.meeting().barrier();
    } catch (RuntimeException e) {
      throw party.job().fail(e);
    } finally {
      party.calls().exit();
    }
  }

  @Override
  public Window createWindow(long bytes, WindowOptions options) {
    return windows.create(bytes, options);
  }

  @Override
  public Window view(Window window, long heapBytes) {
    return windows.view(window, heapBytes);
  }

  @Override
  public SharedObject.Array<Integer> sharedInts(String name, long bytes) {
    return new SharedArray.Ints(party, name, bytes);
  }

  @Override
  public SharedObject.Array<IpcHandle> sharedHandles(String name, long bytes) {
    return new SharedArray.Handles(party, name, bytes);
  }

  @Override
  public SharedObject.Array<SharedObject.SizedHandle> sharedSizedHandles(String name, long bytes) {
    return new SharedArray.SizedHandles(party, name, bytes);
  }

  @Override
  public SharedObject.Semaphores sharedSemaphores(String name, long bytes) {
    return new SharedSemaphores(party, name, bytes);
  }
}
