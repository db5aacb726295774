package dev.muster.core.window;

import dev.muster.Node;
import dev.muster.SharedObject;
import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.core.control.Departures;
import dev.muster.core.executor.HostCopies;
import dev.muster.core.link.Links;
import dev.muster.core.memory.Importers;
import dev.muster.core.memory.Releaser;
import dev.muster.core.plan.RankTable;
import dev.muster.core.support.Owner;
import dev.muster.core.support.SharedList;
import dev.muster.platform.IpcHandle;
import java.util.List;

/** One rank's node. */
public final class RankNode implements Node {
  private static final String BARRIER = "at a node barrier";

  private final NodeCalls node;
  private final Windows windows;
  private final RankTable table;

  /** {@code owner} ends the program's access to the windows and shared objects. */
  public RankNode(
      HostCopies copies,
      Links links,
      Departures departures,
      Releaser releaser,
      Importers importers,
      Owner owner) {
    SharedList<MappingScope> scopes = new SharedList<>();
    owner.push(() -> scopes.get().forEach(MappingScope::end));
    this.node =
        new NodeCalls(
            copies, new NodeBarrier(copies.resources(), departures), departures, releaser, scopes);
    this.table = node.context().table();
    this.windows = new Windows(node, links, importers);
  }

  @Override
  public int number() {
    return table.nodeOf(node.context().rank());
  }

  @Override
  public int localRank() {
    return node.index();
  }

  @Override
  public List<Integer> members() {
    return node.context().node().ranks();
  }

  @Override
  public List<Integer> leaders() {
    return table.leaders();
  }

  @Override
  public int numberOf(int rank) {
    var _ = node.indexOf(rank, "looking for a node");
    return table.nodeOf(rank);
  }

  @Override
  public void barrier() {
    node.calls().refuseInGroup(BARRIER);
    node.calls().enter(BARRIER);
    try {
      node.barrier().meet();
    } catch (RuntimeException e) {
      throw node.calls().fail(e);
    } finally {
      node.calls().exit();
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
    return new SharedArray.Ints(node, name, bytes);
  }

  @Override
  public SharedObject.Array<IpcHandle> sharedHandles(String name, long bytes) {
    return new SharedArray.Handles(node, name, bytes);
  }

  @Override
  public SharedObject.Array<SharedObject.SizedHandle> sharedSizedHandles(String name, long bytes) {
    return new SharedArray.SizedHandles(node, name, bytes);
  }

  @Override
  public SharedObject.Semaphores sharedSemaphores(String name, long bytes) {
    return new SharedSemaphores(node, name, bytes);
  }
}
