package dev.muster.grid;

import dev.muster.Communicator;
import dev.muster.Node;
import dev.muster.Result;
import dev.muster.WindowOptions;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One rank's place on a periodic grid, with a communicator whose ranks are numbered by position.
 *
 * {@snippet :
 * try (Grid grid = Grid.of(world, backend.platform(), Extents.of(2, 2, 4))) {
 *   int above = grid.neighbour(Face.upper(2));
 * }
 * }
 *
 * <p>Queries may come from any thread, and fail as those of {@link Extents} do. The rest count as
 * calls on the communicator.
 */
public final class Grid implements AutoCloseable {
  private static final String HOST_NAME = "/proc/sys/kernel/hostname";

  private final Communicator comm;
  private final Platform platform;
  private final Placement placement;
  private final List<Halo> halos = new ArrayList<>();

  private Grid(Communicator comm, Platform platform, Placement placement) {
    this.comm = comm;
    this.platform = platform;
    this.placement = placement;
  }

  /** As {@link #of(Communicator, Platform, Extents, GridOptions)}, with the defaults. */
  public static Grid of(Communicator world, Platform platform, Extents extents) {
    return of(world, platform, extents, GridOptions.defaults());
  }

  /**
   * Places the ranks of a communicator, all of which make this call. {@code GRID_SHM_DIMS_<axes>}
   * gives the block, unless the options do. A node's host name is its leader's.
   *
   * @param platform that of the communicator's backend
   * @throws dev.muster.MusterException {@code RANK_MISMATCH} if ranks differ in extents, options or
   *     the variable, or as {@link Placement#of(Extents, List, List, GridOptions)} does: those are
   *     the same on every rank, and do {@code world} no harm. Or as {@link Communicator#split} does
   */
  public static Grid of(
      Communicator world, Platform platform, Extents extents, GridOptions options) {
    String name = GridOptions.variable(extents.axes());
    String value =
        options.block().isPresent() ? "" : platform.self().environment(name).orElse("").strip();
    Problems.requireAgreement(
        world,
        "the grid "
            + extents
            + " ("
            + options
            + (value.isEmpty() ? "" : ", " + name + "=" + Problems.quote(value))
            + ")",
        "Give every rank the same extents, options and " + name + ".");
    Node node = world.node();
    List<String> hosts = options.hypercube() ? hostNames(world, platform) : List.of();
    Placement placement =
        Placement.of(
            extents,
            IntStream.range(0, world.size()).mapToObj(node::numberOf).toList(),
            hosts,
            options.withVariable(extents, value));
    return new Grid(world.split(0, placement.newRanks().get(world.rank())), platform, placement);
  }

  /** The renumbered communicator. It is a job of its own, which closes with the grid. */
  public Communicator communicator() {
    return comm;
  }

  /** Where all ranks went. */
  public Placement placement() {
    return placement;
  }

  /** The grid's extents, which turn any rank into coordinates and back. */
  public Extents extents() {
    return placement.extents();
  }

  /** This rank's position. */
  public List<Integer> coordinates() {
    return extents().coordinatesOf(comm.rank());
  }

  /** The lower and the upper face of axis 0, then those of axis 1, and on. */
  public List<Face> faces() {
    return IntStream.range(0, extents().axes())
        .boxed()
        .flatMap(axis -> Stream.of(Face.lower(axis), Face.upper(axis)))
        .toList();
  }

  /**
   * The rank beyond a face. On an axis of 2 both faces have the same, and on one of 1 it is this
   * rank.
   */
  public int neighbour(Face face) {
    return extents().neighbourOf(comm.rank(), face);
  }

  /** As {@link #halo(WindowOptions, long...)}, with the default window. */
  public Halo halo(long... faceBytes) {
    return halo(WindowOptions.defaults(), faceBytes);
  }

  /**
   * Sets up an exchange of faces, together with all ranks. It takes a window of six faces for each
   * axis.
   *
   * @param faceBytes for each axis, the size of its faces; 0 leaves the axis out
   * @throws dev.muster.MusterException {@code RANK_MISMATCH} if ranks differ in sizes, {@code
   *     INVALID_ARGUMENT} for wrong sizes, a kind of window that some node cannot use, or if a
   *     GPU's rank would have to send from a host window: those are the same on every rank, and do
   *     the grid no harm. Or as {@link Node#createWindow} does
   */
  public Halo halo(WindowOptions options, long... faceBytes) {
    requireNoExchange();
    Halo halo = Halo.open(this, platform.tasks(), options, faceBytes.clone());
    halos.removeIf(Halo::isClosed);
    halos.add(halo);
    return halo;
  }

  /** Closes the halos and the communicator, without needing any peer. Closing twice is harmless. */
  @Override
  public void close() {
    try (comm) {
      halos.forEach(Halo::close);
    }
  }

  /** Only some layouts would be harmed, but code that passes on one should pass on all. */
  void requireNoExchange() {
    for (Halo halo : halos) {
      if (halo.isStarted()) {
        throw Problems.misuse(
            Result.INVALID_USAGE,
            "another halo of this grid is in an exchange",
            "Await that first, or give each halo a grid of its own.");
      }
    }
  }

  private static List<String> hostNames(Communicator world, Platform platform) {
    List<String> names =
        Problems.gatherText(world, world.node().localRank() == 0 ? hostName(platform) : "");
    return world.node().leaders().stream().map(names::get).toList();
  }

  private static String hostName(Platform platform) {
    try {
      return platform.storage().readText(HOST_NAME).orElse("").strip();
    } catch (PlatformException unreadable) {
      // Only a hypercube needs names, and there this one shows as mixed.
      return "";
    }
  }
}
