package com.example.training;

import dev.muster.Backend;
import dev.muster.LocalRanks;
import dev.muster.Options;
import dev.muster.cuda.CudaBackend;
import dev.muster.cuda.HostBackend;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.Simulation;
import dev.muster.sim.machine.Machine;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/**
 * Trains on one rank and on four, on {@code sim}, {@code host} or {@code cuda}, and compares. On
 * {@code cuda} it also checks a {@link ForeignSum}.
 */
public final class Main {
  private Main() {}

  /** Takes the backend's name. */
  public static void main(String[] arguments) {
    String backend = arguments.length == 0 ? "sim" : arguments[0];
    double[] alone = train(backend, 1);
    double[] together = train(backend, 4);
    System.out.println("1 rank:  " + Arrays.toString(alone));
    System.out.println("4 ranks: " + Arrays.toString(together));
    for (int i = 0; i < alone.length; i++) {
      // The sums are taken in another order, so the last bits may differ.
      if (!(Math.abs(alone[i] - together[i]) < 1e-12)) {
        throw new IllegalStateException("weight " + i + " differs");
      }
    }
    if (backend.equals("cuda")) {
      long wrong = ForeignSum.countWrong(4);
      System.out.println(
          "in pointers and on streams made outside Muster: " + wrong + " wrong elements");
      if (wrong != 0) {
        throw new IllegalStateException("the sum in foreign memory is wrong");
      }
    }
  }

  static double[] train(String backend, int ranks) {
    Options options = Options.defaults();
    return switch (backend) {
      case "sim" -> simulate(ranks);
      case "host" -> {
        try (Backend host = HostBackend.open()) {
          yield train(host.initAll(ranks, options));
        }
      }
      case "cuda" -> {
        try (Backend cuda = CudaBackend.open()) {
          yield train(cuda.initAll(Collections.nCopies(ranks, 0), options));
        }
      }
      default -> throw new IllegalArgumentException("give sim, host or cuda, not " + backend);
    };
  }

  private static double[] train(LocalRanks ranks) {
    try (ranks) {
      return ranks.each(Training::train).getFirst();
    }
  }

  private static double[] simulate(int ranks) {
    Simulation simulation = Simulation.on(Machine.preset("dgx-h100")).build();
    SimulatedProcess process = simulation.newProcess();
    List<double[]> result = new ArrayList<>();
    process.start(
        "main",
        () -> {
          try (Backend sim = process.openCudaBackend()) {
            result.add(train(sim.initAll(ranks, Options.defaults())));
          }
        });
    simulation.run().requireClean();
    return result.getFirst();
  }
}
