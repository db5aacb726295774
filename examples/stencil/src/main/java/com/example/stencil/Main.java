package com.example.stencil;

import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.cuda.CudaBackend;
import dev.muster.cuda.HostBackend;
import dev.muster.cuda.Launcher;
import dev.muster.grid.Extents;
import dev.muster.grid.Grid;
import java.util.Arrays;

/**
 * One rank of a job that {@code mpirun}, {@code srun}, {@code torchrun} or a script has launched.
 */
public final class Main {
  private static final int STEPS = 20;

  private Main() {}

  /** Takes {@code host} or {@code cuda}, and three extents such as {@code 2,2,1}. */
  public static void main(String[] args) {
    try {
      System.exit(run(args));
    } catch (MusterException e) {
      System.err.println(e.getMessage());
      System.exit(1);
    }
  }

  private static int run(String[] args) {
    if (args.length != 2 || !args[0].matches("host|cuda") || Extents.parse(args[1]).axes() != 3) {
      System.err.println("Usage: Main host|cuda X,Y,Z, where X*Y*Z is the number of ranks.");
      return 2;
    }
    try (Backend backend = args[0].equals("cuda") ? CudaBackend.open() : HostBackend.open();
        Communicator world = Launcher.detect().join(backend, Options.defaults());
        Grid grid = Grid.of(world, backend.platform(), Extents.parse(args[1]))) {
      boolean equal = Arrays.equals(Stencil.run(grid, STEPS), Stencil.runAlone(grid, STEPS));
      System.out.println(
          "rank "
              + world.rank()
              + " at "
              + grid.coordinates()
              + " on node "
              + world.node().number()
              + (equal ? " equals" : " DIFFERS FROM")
              + " the single-rank result");
      return equal ? 0 : 1;
    }
  }
}
