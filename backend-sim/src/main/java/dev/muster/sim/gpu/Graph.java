package dev.muster.sim.gpu;

import dev.muster.platform.Resource;
import dev.muster.sim.memory.Mapping;
import dev.muster.sim.process.Account;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An executable graph. */
final class Graph implements Owned {
  final SimContext context;
  final long handle;

  private final List<Capture.Node> nodes;
  private final List<PoolAllocation> allocations;
  private final Account.Entry entry;
  private @Nullable Work lastReplay;

  Graph(SimContext context, List<Capture.Node> nodes, List<PoolAllocation> allocations) {
    this.context = context;
    this.handle = context.driverState.newHandle();
    this.nodes = nodes;
    this.allocations = allocations;
    this.entry = context.driverState.client.acquire(Resource.GRAPH, handle, 0, "");
  }

  /**
   * Enqueues the nodes between two markers on a stream. A branch carries on in the hardware queue
   * of the node that it leaves, unless another has; then the seed picks its queue.
   */
  void replay(SimStream stream) {
    Work start = stream.enqueue(Work.marker(stream, "the start of a graph").runAfter(lastReplay));
    Work end = Work.marker(stream, "the end of a graph");
    Map<Capture.Node, Work> made = new HashMap<>();
    Map<Work, Integer> openQueues = new HashMap<>(Map.of(start, stream.queue));
    for (Capture.Node node : nodes) {
      Work work = node.work.apply(node.stream.context == context ? stream : node.stream);
      List<Work> after =
          node.after.isEmpty() ? List.of(start) : node.after.stream().map(made::get).toList();
      after.forEach(work::runAfter);
      Integer inherited = openQueues.remove(after.getFirst());
      int queue = inherited != null ? inherited : context.queues.anyQueue();
      work.context.queues.start(work, queue, node.site);
      made.put(node, work);
      openQueues.put(work, queue);
      end.runAfter(work);
    }
    lastReplay = stream.enqueue(end);
  }

  @Override
  public Account.Entry entry() {
    return entry;
  }

  @Override
  public void destroy() {
    context.driverState.withdraw(handle);
    if (lastReplay == null || lastReplay.isDone()) {
      allocations.stream().filter(Mapping::isMarkedFreed).forEach(PoolAllocation::destroy);
    }
  }
}
