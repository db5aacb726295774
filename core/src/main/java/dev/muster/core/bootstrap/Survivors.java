package dev.muster.core.bootstrap;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.core.context.Context;
import dev.muster.core.context.JoinContext;
import dev.muster.core.context.Origin;
import dev.muster.core.diagnosis.Quorum;
import dev.muster.core.plan.RankTable;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Phrases;
import dev.muster.core.support.WaitStrategy;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.core.wire.Channel;
import dev.muster.core.wire.ClientHandshake;
import dev.muster.core.wire.Directory;
import dev.muster.core.wire.Listener;
import dev.muster.core.wire.Message;
import dev.muster.core.wire.Poller;
import dev.muster.core.wire.Root;
import dev.muster.core.wire.Secret;
import dev.muster.core.wire.Tcp;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.time.Duration;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Lets the ranks that outlive a failure agree on who they are.
 *
 * <p>They try the nodes in order. In the first that has a survivor, whoever takes the job's socket
 * counts those who come, and gives all of them the same list. The {@link Quorum} keeps two lists
 * from both going on.
 */
public final class Survivors {
  private static final String STEP = "shrinking";

  /** Where the ranks of a job across hosts are, and the port at which its root listened. */
  public record Hosts(Directory directory, int port) {
    public Root rootOf(int rank) {
      return new Root(directory.endpoint(directory.table().leaderOf(rank)).ip(), port);
    }
  }

  /** The ranks that came, and whether they may go on. */
  private record Count(BitSet ranks, boolean isEnough) {}

  private final JoinContext context;
  private final Secret secret;
  private final RankTable table;
  private final Optional<Hosts> hosts;
  private final Duration limit;
  private final Origin known;
  private final Supplier<BitSet> departed;
  private final Owner owner = new Owner();

  /**
   * Prepares to count.
   *
   * @param departed the ranks that this one has seen die or close so far
   * @param id for this purpose alone
   */
  public Survivors(
      Context failed,
      Supplier<BitSet> departed,
      UniqueId id,
      Optional<Hosts> hosts,
      Duration limit) {
    JoinContext old = failed.join();
    this.context =
        JoinContext.of(old.platform(), old.settings(), old.identity(), old.rank(), old.size());
    this.secret = new Secret(id);
    this.table = failed.table();
    this.hosts = hosts;
    this.limit = Collections.min(List.of(limit, Options.MAX_TIMEOUT));
    this.known = failed.failure().origin().orElseThrow();
    this.departed = departed;
  }

  /** Ranks that die together are not all seen to have died when the first one is. */
  private Message.Losses losses() {
    BitSet gone = departed.get();
    BitSet absent = blamed(known, table);
    if (known.loss() == Origin.Loss.RANK) {
      gone.or(absent);
    }
    absent.or(gone);
    return new Message.Losses(gone, absent);
  }

  /**
   * The ranks that a failure leaves out of any shrink: its culprit, or the culprit's whole node.
   */
  public static BitSet blamed(Origin origin, RankTable table) {
    BitSet blamed = new BitSet();
    origin
        .failure()
        .culprit()
        .ifPresent(
            culprit ->
                (origin.loss() == Origin.Loss.NODE
                        ? table.members(table.nodeOf(culprit))
                        : List.of(culprit))
                    .forEach(blamed::set));
    return blamed;
  }

  /** The survivors' old ranks, ascending. With {@code leastRanks}, so many are enough. */
  public List<Integer> count(OptionalInt leastRanks) {
    try {
      Poller poller = new Poller(context, owner);
      for (int node = 0; node < table.nodes(); node++) {
        Optional<Count> count =
            table.members(node).stream().allMatch(losses().absent()::get)
                ? Optional.empty()
                : meetAt(node, poller, leastRanks);
        if (count.isPresent() && count.get().isEnough()) {
          return count.get().ranks().stream().boxed().toList();
        } else if (count.isPresent()) {
          throw tooFew(count.get().ranks());
        }
      }
      throw tooFew(self());
    } catch (PlatformException e) {
      throw new MusterException(Failures.of(e, OptionalInt.of(context.rank()), STEP), e);
    } finally {
      owner.unwind(context.log()::warn);
    }
  }

  /** The old culprit is still to blame: its failure may be what kept the others from coming. */
  private MusterException tooFew(BitSet came) {
    BitSet missing = new BitSet();
    missing.set(0, context.size());
    missing.andNot(came);
    OptionalInt culprit = known.failure().culprit();
    return new MusterException(
        new Failure(
            Result.TIMEOUT,
            culprit.isPresent() ? culprit : missing.stream().findFirst(),
            STEP,
            "too few of the "
                + context.size()
                + " ranks came within "
                + Phrases.of(limit)
                + " to be sure that no others go on without them: "
                + Phrases.ranks(missing)
                + " did not",
            Optional.empty(),
            "Wait longer, or restart the job with the next generation."),
        null);
  }

  /** Nothing if nobody in the node answers. */
  private Optional<Count> meetAt(int node, Poller poller, OptionalInt leastRanks) {
    boolean home = table.nodeOf(context.rank()) == node;
    Deadline deadline = context.after(limit);
    do {
      try (Owner.Part listening = owner.part();
          Owner.Part channels = owner.part()) {
        int socket = home ? listen(node, listening) : Sockets.NONE;
        Optional<Count> count =
            socket != Sockets.NONE
                ? Optional.of(serve(socket, listening, poller, channels.owner(), leastRanks))
                : connect(node, channels.owner())
                    .flatMap(channel -> report(channel, deadline, poller));
        if (count.isPresent()) {
          return count;
        }
      }
      poller.pause(Slices.of(context, deadline, STEP).remainingNanos());
    } while (!deadline.hasPassed());
    return Optional.empty();
  }

  private Count serve(
      int socket, Owner.Part listening, Poller poller, Owner channels, OptionalInt leastRanks) {
    Listener listener = new Listener(context, poller, secret, socket, context.rank());
    channels.push(listener::drop);
    Map<Integer, Channel> clients = new TreeMap<>();
    BitSet gone = new BitSet();
    BitSet accounted = self();
    Consumer<Message.Losses> note =
        losses -> {
          accounted.or(losses.absent());
          gone.or(losses.gone());
        };
    note.accept(losses());
    for (Deadline deadline = context.after(limit);
        accounted.cardinality() < context.size() && !deadline.hasPassed(); ) {
      listener.listen(
          clients.values(),
          Slices.of(context, deadline, STEP),
          (claim, channel) -> {
            channels.push(channel::close);
            clients.put(claim.rank(), channel);
          });
      clients.forEach(
          (rank, channel) -> {
            if (channel.next() instanceof Message.Losses theirs) {
              accounted.set(rank);
              note.accept(theirs);
            }
          });
      note.accept(losses());
    }
    // The new job's root may need the port.
    listening.close();
    clients.values().removeIf(Channel::hasEnded);
    BitSet came = self();
    clients.keySet().forEach(came::set);
    boolean enough =
        leastRanks.isPresent()
            ? came.cardinality() >= leastRanks.getAsInt()
            : Quorum.isMet(came, gone, context.size());
    poller.dismiss(
        clients.values(),
        new Message.Complete(new WireWriter().putBits(came).putFlag(enough).toBytes()));
    return new Count(came, enough);
  }

  private Optional<Count> report(Channel channel, Deadline deadline, Poller poller) {
    ClientHandshake handshake = new ClientHandshake(context, secret, channel);
    Optional<Message.Challenge> challenge =
        Slices.next(context, channel, deadline.plus(JoinContext.ANSWER_TIME), poller, STEP)
            .flatMap(handshake::proven);
    if (challenge.isEmpty()) {
      return Optional.empty();
    }
    handshake.claim(
        challenge.get(), context.rank(), context.size(), Optional.empty(), Optional.empty());
    channel.send(losses());
    Deadline answerDue = context.after(limit.plus(JoinContext.ANSWER_TIME));
    if (Slices.next(context, channel, answerDue, poller, STEP).orElse(null)
        instanceof Message.Complete complete) {
      WireReader in = new WireReader(complete.outcome());
      return Optional.of(new Count(in.getBits(), in.getFlag()));
    }
    return Optional.empty();
  }

  private BitSet self() {
    BitSet self = new BitSet();
    self.set(context.rank());
    return self;
  }

  private int listen(int node, Owner.Part listening) {
    if (hosts.isEmpty()) {
      return names().hold(NodeBootstrap.SERVER, listening.owner());
    }
    try {
      return Tcp.listen(context.platform(), endpoint(node), listening);
    } catch (PlatformException e) {
      if (e.is(Errno.EADDRINUSE)) {
        return Sockets.NONE;
      }
      throw e;
    }
  }

  private Optional<Channel> connect(int node, Owner channels) {
    if (hosts.isPresent()) {
      return Tcp.connect(context.platform(), endpoint(node), channels);
    }
    Optional<Channel> channel =
        Optional.of(names().connect(NodeBootstrap.SERVER))
            .filter(socket -> socket != Sockets.NONE)
            .map(socket -> new Channel(context.platform(), socket));
    channel.ifPresent(open -> channels.push(open::close));
    return channel;
  }

  private SocketNames names() {
    return new SocketNames(
        context.platform(),
        context.settings().socketDirectory(),
        secret.publicName(0),
        WaitStrategy.upTo(context.platform().tasks(), limit));
  }

  private Endpoint.Inet endpoint(int node) {
    Root root = hosts.orElseThrow().rootOf(table.member(node, 0));
    return new Endpoint.Inet(root.host(), root.port());
  }
}
