package dev.muster.conformance.rules;

import dev.muster.Communicator;
import dev.muster.Failure;
import dev.muster.Result;
import dev.muster.WindowOptions;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.Need;
import dev.muster.grid.Extents;
import dev.muster.grid.Face;
import dev.muster.grid.Grid;
import dev.muster.grid.GridOptions;
import dev.muster.grid.Halo;
import dev.muster.grid.Placement;
import dev.muster.harness.Rank;
import dev.muster.harness.Run;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** Section 16: ranks on a grid. */
final class GridRules {
  private GridRules() {}

  static List<Rule> all() {
    return List.of(
        new Rule("16.1", List.of(), (_, _) -> Placements.cases()),
        Rule.of("16.2", Jobs.ANY, Jobs.choice(), GridRules::ranksAreNumberedByPosition),
        Rule.of("16.3", Jobs.SEVERAL, GridRules::allRanksGetOneError),
        Rule.of(
            "16.4",
            Jobs.ANY,
            Jobs.choice(),
            (lab, job, choice) -> stencil(lab, job, choice, false)),
        Rule.of(
            "16.5",
            Jobs.SEVERAL,
            Jobs.choice(),
            (lab, job, choice) -> stencil(lab, job, choice, true)),
        Rule.of(
                "16.6",
                Jobs.SEVERAL,
                Jobs.choice(),
                (lab, job, choice) -> stencil(lab, job.onTwoHosts(), choice, false))
            .needing(Need.HOSTS),
        Rule.of("16.7", Jobs.SEVERAL, List.of(true, false), GridRules::startWaitsForNoPeer),
        Rule.of("16.8", Jobs.SEVERAL, List.of(true, false), GridRules::aDeathEndsTheExchange));
  }

  /** One of the ways to have this many ranks on three axes. */
  private static Extents shape(int ranks, int choice) {
    return Jobs.pick(Placements.blocksOf(Extents.of(ranks, ranks, ranks), ranks), choice);
  }

  private static void ranksAreNumberedByPosition(Lab lab, Job job, int choice) {
    lab.pass(
        job,
        rank -> {
          Extents extents = shape(rank.count(), choice);
          try (Communicator world = rank.join();
              Grid grid = Grid.of(world, rank.platform(), extents)) {
            List<Integer> nodes =
                IntStream.range(0, world.size()).mapToObj(world.node()::numberOf).toList();
            Expect.equal(
                "the placement",
                grid.placement(),
                Placement.of(extents, nodes, List.of(), GridOptions.defaults()));
            Expect.equal(
                "the new rank",
                grid.communicator().rank(),
                grid.placement().newRanks().get(world.rank()));
            List<byte[]> all = grid.communicator().allGather(bytes(grid.coordinates()));
            for (Face face : grid.faces()) {
              List<Integer> beyond = new ArrayList<>(grid.coordinates());
              beyond.set(
                  face.axis(),
                  Math.floorMod(
                      beyond.get(face.axis()) + face.side().step(), extents.along(face.axis())));
              Expect.equal(
                  "the position beyond " + face, all.get(grid.neighbour(face)), bytes(beyond));
            }
          }
        });
  }

  private static void allRanksGetOneError(Lab lab, Job job) {
    List<String> stories =
        lab.ask(
                job,
                rank -> {
                  try (Communicator world = rank.join()) {
                    int size = world.size();
                    Failure tooLarge =
                        Expect.fails(
                            Result.INVALID_ARGUMENT,
                            () -> Grid.of(world, rank.platform(), Extents.of(size, 2)).close());
                    Extents own =
                        world.rank() == size - 1 ? Extents.of(size, 2) : Extents.of(size, 1);
                    Failure different =
                        Expect.fails(
                            Result.RANK_MISMATCH,
                            () -> Grid.of(world, rank.platform(), own).close());
                    Scripts.reduce(world);
                    return tooLarge.message() + different.message();
                  }
                })
            .answers();
    Expect.equal("the number of stories in " + stories, Set.copyOf(stories).size(), 1);
    Expect.says(
        stories.getFirst(), "there are " + job.ranks() + " ranks", "but rank " + (job.ranks() - 1));
  }

  private static void stencil(Lab lab, Job job, int choice, boolean forceNetwork) {
    lab.pass(
        job,
        rank -> {
          try (Communicator world = rank.join(rank.options().forceNetwork(forceNetwork));
              Grid grid = Grid.of(world, rank.platform(), shape(world.size(), choice))) {
            Lattice.check(grid, WindowOptions.defaults());
          }
        });
  }

  /** Each rank starts only once the one before has, which it could not if start waited for it. */
  private static void startWaitsForNoPeer(Lab lab, Job job, boolean forceNetwork) {
    lab.pass(
        job,
        rank -> {
          try (Communicator world = rank.join(rank.options().forceNetwork(forceNetwork));
              Grid grid = line(rank, world);
              Halo halo = grid.halo(Integer.BYTES)) {
            halo.write(
                Face.upper(0), MemorySegment.ofArray(new int[] {grid.communicator().rank() + 1}));
            for (int turn = 0; turn < world.size(); turn++) {
              if (turn == world.rank()) {
                halo.start();
              }
              world.barrier();
            }
            halo.await();
            int[] arrived = new int[1];
            halo.read(Face.lower(0), MemorySegment.ofArray(arrived));
            Expect.equal("what arrived", arrived[0], grid.neighbour(Face.lower(0)) + 1);
          }
        });
  }

  private static void aDeathEndsTheExchange(Lab lab, Job job, boolean forceNetwork) {
    Run run =
        lab.run(
            job.asProcesses().faulting(0, "@exchanging=kill"),
            rank -> {
              try (Communicator world = rank.join(rank.options().forceNetwork(forceNetwork))) {
                Expect.blames(
                    Expect.fails(Result.REMOTE_ERROR, () -> exchangeForEver(rank, world)), 0);
              }
            });
    SplitRules.expectSurvivors(run, 0);
  }

  private static void exchangeForEver(Rank rank, Communicator world) {
    try (Grid grid = line(rank, world);
        Halo halo = grid.halo(Scripts.BYTES)) {
      while (true) {
        halo.start();
        halo.await();
        rank.point("exchanging");
      }
    }
  }

  private static Grid line(Rank rank, Communicator world) {
    return Grid.of(world, rank.platform(), Extents.of(world.size()));
  }

  private static byte[] bytes(List<Integer> coordinates) {
    return coordinates.toString().getBytes(StandardCharsets.US_ASCII);
  }
}
