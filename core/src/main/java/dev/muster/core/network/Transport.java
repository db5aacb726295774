package dev.muster.core.network;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.Result;
import dev.muster.core.control.Job;
import dev.muster.core.control.Waits;
import dev.muster.core.device.Processor;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Guard;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.NativeError;
import dev.muster.platform.PlatformException;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * One rank's way to ranks on other hosts. One thread calls it at a time, and not while its owner
 * unwinds. Every call throws the job's failure, of which it may be the cause.
 */
public final class Transport {
  /** How long a broken connection waits to hear of the failure that broke it. */
  static final Duration HEARSAY_TIME = Job.ANSWER_TIME.multipliedBy(2);

  private final Site site;
  private final Opened network;
  private final Guard guard;
  private final BitSet connected = new BitSet();
  private long reductions;

  private Transport(Site site, Opened network) {
    this.site = site;
    this.network = network;
    this.guard = new Guard(site.platform().tasks());
    this.reductions = ownReductions();
  }

  /**
   * Chooses a network. Nothing connects or listens until an exchange needs it.
   *
   * @param signer for this transport's use alone
   * @param usualIp an address of this host that the other ranks can reach, if one is known
   */
  public static Transport open(
      Job job,
      Waits waits,
      Courier courier,
      Processor processor,
      Signer signer,
      Optional<String> usualIp,
      Owner owner) {
    Site site = new Site(job, waits, new Mailbox(courier));
    try {
      Opened network = new Opener(site, processor, owner).open(signer, usualIp);
      job.log().info("the network is " + network.name() + ": " + network.description());
      return new Transport(site, network);
    } catch (RuntimeException e) {
      throw job.fail(explained(job, e));
    }
  }

  /** The network's name. */
  public String name() {
    return network.name();
  }

  /** What it is and what it can do, in a phrase. */
  public String description() {
    return network.description();
  }

  /** Why the networks before it were passed over. */
  public List<String> notes() {
    return network.notes();
  }

  /** What {@link #agree} needs to know of this rank. Ranks that are set up alike give the same. */
  public byte[] facts() {
    return new WireWriter()
        .putText(name())
        .putFlag(network.carrier() instanceof SocketNetwork)
        .putLong(ownReductions())
        .toBytes();
  }

  /** Holds another rank's choice to this one's. Every rank must see every distinct choice. */
  public void agree(int rank, byte[] facts) {
    WireReader reader = new WireReader(facts);
    String theirs = label(reader.getText(), reader.getFlag());
    String ours = label(name(), network.carrier() instanceof SocketNetwork);
    reductions &= reader.getLong();
    if (!theirs.equals(ours)) {
      site.job()
          .fail(
              Failures.mismatch(
                  site.job().step(),
                  "rank " + site.rank() + " chose " + ours + ", and rank " + rank + " " + theirs,
                  "Run `muster doctor` on both hosts to see why, or set NCCL_NET=Socket on all."));
      throw site.job().exception();
    }
  }

  /** The ranks to which a connection has been made, ascending. Any thread may ask. */
  public List<Integer> connected() {
    return guard.get(() -> connected.stream().boxed().toList());
  }

  /** Names a mapping that stays until the owner has unwound, so need not be copied. */
  public void register(long address, long bytes) {
    network.carrier().register(address, bytes);
  }

  /**
   * Sends to and receives from other ranks. All pieces make progress together, in order for each
   * peer. A send may have to wait until its peer is in an exchange that receives it.
   */
  public void exchange(List<Piece> sends, List<Piece> receives) {
    run(() -> network.carrier().exchange(sends, receives));
    sends.forEach(this::noteConnected);
    receives.forEach(this::noteConnected);
  }

  /** Whether the network itself can reduce these, on every rank that has been agreed with. */
  public boolean offersAllReduce(DataType type, ReduceOp op) {
    return Reduction.of(type, op).filter(each -> (reductions & each.bit()) != 0).isPresent();
  }

  /**
   * Has the network reduce host memory in place.
   *
   * @param leaders all who take part, two or more with this rank, in an order that they share
   */
  public void allReduce(
      List<Integer> leaders, long address, long count, DataType type, ReduceOp op, int signature) {
    Reduction reduction = Reduction.of(type, op).orElseThrow();
    // A switch would add up whatever it was given, so neighbours compare their calls first.
    int call = Objects.hash(signature, count, reduction.type(), reduction.op());
    int place = leaders.indexOf(site.rank());
    exchange(
        List.of(new Piece(leaders.get((place + 1) % leaders.size()), address, 0, call)),
        List.of(
            new Piece(leaders.get(Math.floorMod(place - 1, leaders.size())), address, 0, call)));
    run(() -> network.reducer().orElseThrow().allReduce(leaders, address, count, type, reduction));
  }

  private long ownReductions() {
    return network.reducer().map(Opened.Reducer::reductions).orElse(0L);
  }

  private void run(Runnable work) {
    Job job = site.job();
    job.throwIfFailed();
    try {
      work.run();
    } catch (Broken broken) {
      site.waits().forFailure(HEARSAY_TIME);
      job.fail(broken.failure(site.rank(), job.step()));
      throw job.exception();
    } catch (RuntimeException e) {
      if (e instanceof PlatformException call && call.source() == NativeError.Source.NET) {
        // Many plugins have one error for their own trouble and for a peer's.
        site.waits().forFailure(HEARSAY_TIME);
      }
      throw job.fail(explained(job, e));
    }
  }

  private void noteConnected(Piece piece) {
    if (!connected.get(piece.rank())) {
      guard.change(() -> connected.set(piece.rank()));
    }
  }

  private static String label(String name, boolean builtIn) {
    return builtIn ? "the built-in network " + name : "the network " + name;
  }

  private static RuntimeException explained(Job job, RuntimeException e) {
    return e instanceof PlatformException call && call.source() == NativeError.Source.NET
        ? Failures.explained(
            call,
            Result.SYSTEM_ERROR,
            Selection.PerProcess.of(job.platform()).log().takeWarning(),
            "NCCL_DEBUG=INFO shows the plugin's log, and NCCL_NET=Socket does without it.")
        : e;
  }
}
