package dev.muster.nccl;

import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.Options;
import dev.muster.UniqueId;
import java.util.Arrays;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** The calls that make communicators and take them down. */
final class Lifecycle {
  private static final int NO_COLOUR = -1;
  private static final int SHRINK_ABORT = 1;

  private Lifecycle() {}

  static int init(long pointer, int ranks, long ids, int count, int rank, long config) {
    Pointers.putLong(Pointers.require(pointer, "the communicator's place"), 0);
    if (ranks < 1 || rank < 0 || rank >= ranks) {
      throw Errors.argument(
          "there is no rank " + rank + " among " + ranks,
          "Give 1 or more ranks, and count them from 0.");
    } else if (count < 1 || count > ranks) {
      throw Errors.argument("there are " + count + " ids", "Give from 1 to one for each rank.");
    }
    // The ranks of one id form a tree, so the first id is enough at any size.
    UniqueId id = idAt(ids, 0);
    UniqueId spare = rank < count ? idAt(ids, rank) : id;
    Comm comm = new Comm(Config.at(config));
    Backend backend = NcclLibrary.get().backend();
    Options options = comm.config().applyTo(NcclLibrary.get().options());
    return NcclGroup.joining(
        comm,
        pointer,
        () -> {
          if (!spare.equals(id)) {
            // So that its maker stops listening.
            backend.abortJoin(spare, 0, 1, Options.defaults(), "the id is not needed");
          }
          return backend.join(id, rank, ranks, options);
        });
  }

  /** Its ranks join like any others, since the program closes and shrinks them one by one. */
  static int initAll(long pointers, int ranks, long devices) {
    Pointers.require(pointers, "the communicators' place");
    if (ranks < 0 || ranks > Backend.MAX_RANKS) {
      throw Errors.argument(
          "there are " + ranks + " devices", "Give up to " + Backend.MAX_RANKS + ".");
    }
    NcclLibrary library = NcclLibrary.get();
    UniqueId id = library.backend().newId();
    Config config = Config.at(0);
    NcclGroup.start();
    for (int rank = 0; rank < ranks; rank++) {
      int device = devices == 0 ? rank : Pointers.getInt(devices + (long) rank * Integer.BYTES);
      long pointer = pointers + (long) rank * Long.BYTES;
      Options options = library.devices().numbered(device);
      int own = rank;
      var _ =
          NcclGroup.joining(
              new Comm(config), pointer, () -> library.backend().join(id, own, ranks, options));
    }
    return NcclGroup.end();
  }

  static int split(Comm parent, int colour, int key, long pointer, long config) {
    Pointers.putLong(Pointers.require(pointer, "the new communicator's place"), 0);
    Communicator rank = source(parent);
    boolean revoked = parent.stage() == Comm.Stage.REVOKED;
    Config own = parent.config().child(config);
    // A rank with no colour takes part as the only rank of one that no program uses.
    int used = colour == NO_COLOUR ? Integer.MIN_VALUE + rank.rank() : colour;
    Function<Communicator, Communicator> split =
        whole ->
            own.name()
                .map(name -> whole.split(used, key, name))
                .orElseGet(() -> whole.split(used, key));
    Supplier<Communicator> part =
        () -> {
          try (Communicator restored = revoked ? rank.without(Set.of()) : null) {
            return split.apply(restored != null ? restored : rank);
          }
        };
    return colour == NO_COLOUR
        ? NcclGroup.waiting(parent, parent.config().blocking(), () -> part.get().close())
        : derive(parent, pointer, own, part);
  }

  static int shrink(Comm parent, long list, int count, long pointer, long config, int flags) {
    Pointers.putLong(Pointers.require(pointer, "the new communicator's place"), 0);
    Communicator rank = source(parent);
    Set<Integer> excluded =
        Arrays.stream(
                Pointers.getInts(Pointers.require(list, "the list of ranks"), Math.max(0, count)))
            .boxed()
            .collect(Collectors.toSet());
    if (excluded.isEmpty()
        || excluded.stream().anyMatch(r -> r < 0 || r >= rank.size() || r == rank.rank())) {
      throw Errors.argument(
          "rank " + rank.rank() + " would exclude " + excluded,
          "Exclude one or more other ranks, from 0 to " + (rank.size() - 1) + ".");
    }
    Config own = parent.config().child(config);
    if ((flags & SHRINK_ABORT) != 0) {
      parent.revoke("by ncclCommShrink");
    }
    return derive(parent, pointer, own, () -> rank.without(excluded));
  }

  static int finish(Comm comm) {
    var _ = comm.ready();
    requireOpen(comm);
    comm.beginFinalize();
    return NcclGroup.waiting(comm, comm.config().blocking(), comm::flush);
  }

  static int revoke(Comm comm, int flags) {
    if (flags != 0) {
      throw Errors.argument("the flags are " + flags, "Pass NCCL_REVOKE_DEFAULT.");
    }
    requireOpen(comm);
    comm.revoke("by ncclCommRevoke");
    return Errors.SUCCESS;
  }

  static int destroy(Comm comm) {
    comm.requireIdle();
    return NcclGroup.waiting(comm, true, comm::destroy);
  }

  private static UniqueId idAt(long ids, int index) {
    return UniqueId.fromBytes(
        Pointers.getBytes(ids + (long) index * UniqueId.BYTES, UniqueId.BYTES));
  }

  /** The rank of a communicator that another is to be made from. */
  private static Communicator source(Comm parent) {
    return parent.stage() == Comm.Stage.REVOKED ? parent.ready() : parent.open();
  }

  /** The handle appears only once the child is up, and until then the parent is in progress. */
  private static int derive(Comm parent, long pointer, Config config, Supplier<Communicator> make) {
    Comm child = new Comm(config);
    return NcclGroup.waiting(
        parent,
        parent.config().blocking(),
        () -> {
          child.joined(make.get());
          child.publish(pointer);
        });
  }

  private static void requireOpen(Comm comm) {
    if (comm.stage() != Comm.Stage.OPEN) {
      throw Errors.argument("the communicator is already finalized or revoked", "Destroy it.");
    }
  }
}
