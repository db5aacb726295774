package dev.muster.core.executor;

import dev.muster.core.context.Context;
import dev.muster.core.link.Links;
import dev.muster.core.link.RankResources;
import dev.muster.core.plan.Fifos;
import dev.muster.core.plan.LaunchPolicy;
import dev.muster.core.plan.Plan;
import dev.muster.core.schedule.CallSchedule;
import dev.muster.core.schedule.Reach;
import dev.muster.core.schedule.StreamCall;
import dev.muster.core.schedule.Topology;
import dev.muster.platform.Port;
import dev.muster.platform.StepList;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Turns schedules into step lists, by giving each peer that they name its port. */
public final class Compiler {
  /** The ports to ranks in other nodes. */
  public interface Network {
    /** Gives the port to a peer, and has the FIFOs connected that a kernel uses there. */
    Port port(int peer, CallSchedule.Kernel kernel);
  }

  private final Context context;
  private final Plan plan;
  private final Links links;
  private final Fifos fifos;
  private final Topology topology;
  private final Reach reach;
  private final Executor executor;
  private final Optional<Network> network;

  public Compiler(
      RankResources resources,
      Links links,
      Fifos fifos,
      Topology topology,
      Reach reach,
      Executor executor,
      Optional<Network> network) {
    this.context = resources.context();
    this.plan = resources.plan();
    this.links = links;
    this.fifos = fifos;
    this.topology = topology;
    this.reach = reach;
    this.executor = executor;
    this.network = network;
  }

  public CompiledCall programOf(StreamCall call) {
    return new CompiledCall(call, this);
  }

  List<StepList> compile(StreamCall call, boolean offers) {
    List<StepList> lists = new ArrayList<>();
    for (CallSchedule.Kernel kernel :
        CallSchedule.of(call, topology, offers ? reach : Reach.none()).kernels()) {
      List<Port> ports = new ArrayList<>();
      for (int peer : kernel.peers()) {
        ports.add(port(peer, kernel));
      }
      lists.add(executor.listOf(kernel, ports, call.scale()));
    }
    return lists;
  }

  private Port port(int peer, CallSchedule.Kernel kernel) {
    int local = context.node().localRankOf(peer);
    if (local < 0 || peer == context.rank()) {
      return network.orElseThrow().port(peer, kernel);
    }
    boolean streamWaits = plan.launchPolicy(local) == LaunchPolicy.TIME_SLICED;
    return links.port(
        local, fifos, streamWaits ? executor.kernelWords(local) + StepList.DOORBELLS : 0);
  }
}
