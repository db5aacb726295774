package dev.muster.core.cluster;

import dev.muster.UniqueId;
import dev.muster.core.control.Channel;
import dev.muster.core.control.Exchange;
import dev.muster.core.control.Job;
import dev.muster.core.control.Members;
import dev.muster.core.control.Message;
import dev.muster.core.control.Waits;
import dev.muster.core.network.Courier;
import dev.muster.core.rendezvous.Secret;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.platform.Sockets;
import dev.muster.platform.Tasks;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One rank's place among several nodes, as its other threads use it. A task of its own serves it.
 */
public final class Cluster implements Courier {
  private final Job job;
  private final Partners partners;
  private final Waits waits;
  private final Exchange exchange;
  private final Root root;
  private final UniqueId id;
  private final Owner owner = new Owner();
  private final Owner.Part door = owner.part();
  private OptionalInt listener = OptionalInt.empty();
  private volatile Tasks.@Nullable Task task;

  // The job's guard protects these, so that its failure ends any wait for them.
  private final Deque<Consumer<Tree>> orders = new ArrayDeque<>();
  private final Map<Integer, Deque<byte[]>> routed = new TreeMap<>();
  private final Deque<byte[]> gathered = new ArrayDeque<>();
  private volatile @Nullable Roster roster;

  public Cluster(Job job, Waits waits, Exchange exchange, Root root, UniqueId id) {
    this.job = job;
    this.partners = new Partners(job);
    this.waits = waits;
    this.exchange = exchange;
    this.root = root;
    this.id = id;
  }

  /** Takes over the socket at which rank 0 listens already. */
  public void listensAt(Tcp.Listener open) {
    listener = OptionalInt.of(open.socket());
    open.part().handTo(door.owner());
  }

  public void start(Deadline deadline) {
    Branches branches = new Branches(job, job.openBell(owner), new Secret(id), deadline, owner);
    task = job.platform().tasks().start("muster-tree-" + branches.self, () -> serve(branches));
    job.onTimeOut(() -> order(Tree::timeOut));
  }

  /** Waits for the tree, which keeps to the deadline by itself, and says whether it has formed. */
  public boolean awaitRoster() {
    job.awaitUnlessFailed(() -> roster != null);
    return !job.hasFailed();
  }

  public Roster roster() {
    return Objects.requireNonNull(roster);
  }

  public UniqueId id() {
    return id;
  }

  public Partners partners() {
    return partners;
  }

  public Root root() {
    return root;
  }

  /** Waits until all ranks have come this far for the same purpose. */
  public void agree(String purpose) {
    var _ = gatherLazily(purpose, new byte[0]);
  }

  /** Waits for a value from every rank. They are unpacked, by rank, only when asked for. */
  public Supplier<List<byte[]>> gatherLazily(String purpose, byte[] value) {
    Message.Value own =
        new Message.Value(
            job.activity().operations(),
            purpose,
            Gathering.entry(job.members().self(), value),
            Sockets.NONE);
    order(tree -> tree.post(own));
    waits.forGuarded(() -> !gathered.isEmpty());
    byte[] entries = job.guarded(gathered::remove);
    return () -> Gathering.values(entries, job.members().total());
  }

  @Override
  public void send(int rank, byte[] message) {
    order(tree -> tree.route(new Message.Routed(job.members().self(), rank, message)));
  }

  @Override
  public Optional<byte[]> poll(int rank) {
    return job.guarded(() -> Optional.ofNullable(routed.get(rank)).map(Deque::poll));
  }

  /** Tells the others that this rank has closed. */
  public void leave() {
    order(Tree::close);
  }

  /** Whether, by the deadline, the task has nobody left to relay for. */
  public boolean endsBy(Deadline deadline) {
    Tasks.Task serving = task;
    if (serving == null) {
      owner.unwind();
      return true;
    }
    return Interrupts.deferred(() -> serving.join(deadline.remainingNanos()));
  }

  /** The releases that were refused. Ask only once the task has ended. */
  public List<RuntimeException> takeRefusals() {
    return owner.takeRefusals();
  }

  @Nullable Consumer<Tree> nextOrder() {
    return job.<@Nullable Consumer<Tree>>guarded(orders::poll);
  }

  void deliverGathered(byte[] entries) {
    job.announce(() -> gathered.add(entries));
  }

  void deliverRouted(int from, byte[] message) {
    job.announce(() -> routed.computeIfAbsent(from, _ -> new ArrayDeque<>()).add(message));
  }

  private void order(Consumer<Tree> order) {
    job.wake(() -> orders.add(order));
  }

  private void serve(Branches branches) {
    try {
      new Assembly(branches, root, listener, door)
          .assemble()
          .ifPresent(complete -> serve(branches, complete));
    } catch (RuntimeException | VirtualMachineError | LinkageError e) {
      var _ = job.fail(e);
    }
    owner.release(
        () -> {
          if (job.hasFailed()) {
            new Relay(branches).run();
          } else {
            branches.poller.flush(branches.all().values(), job.after(Job.ANSWER_TIME));
          }
        });
    owner.unwind();
  }

  private void serve(Branches branches, Roster complete) {
    if (!branches.children.isEmpty()) {
      Channel.sendToAll(branches.children.values(), new Message.Places(complete.toBytes()));
    }
    job.seat(
        new Members(
            branches.self, complete.ranks(), complete.members(complete.nodeOf(branches.self))));
    job.announce(() -> roster = complete);
    new Tree(this, branches, exchange, complete).serve();
  }
}
