package dev.muster.sim.machine;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;

/** Cuts a GPU into MIG slices. */
final class MigSlices {
  private static final int MAX_SLICES = 7;

  private MigSlices() {}

  static Machine split(Machine machine, int gpu, int slices) {
    Require.within("a GPU's number", gpu, 0, machine.gpus().size() - 1L);
    Require.within("the number of MIG slices", slices, 1, MAX_SLICES);
    Gpu whole = machine.gpus().get(gpu);
    Require.that(!whole.mig(), "GPU " + gpu + " is a MIG slice already");
    List<Gpu> gpus = new ArrayList<>(machine.gpus());
    gpus.remove(gpu);
    gpus.addAll(gpu, IntStream.range(0, slices).mapToObj(n -> slice(whole, n, slices)).toList());
    int[] source =
        IntStream.range(0, gpus.size())
            .map(n -> n < gpu ? n : Math.max(gpu, n - slices + 1))
            .toArray();
    Machine split = machine.withGpus(gpus, rewire(machine.wiring(), source, gpu));
    for (Container container : machine.containers()) {
      if (container.devices().isPresent()) {
        List<Integer> before = container.devices().get();
        List<Integer> after =
            IntStream.range(0, source.length)
                .filter(n -> before.contains(source[n]))
                .boxed()
                .toList();
        split = split.withContainer(container.withDevices(after));
      }
    }
    return split;
  }

  private static Gpu slice(Gpu whole, int number, int slices) {
    byte[] seed = (whole.uuid() + " slice " + number).getBytes(StandardCharsets.UTF_8);
    return whole
        .withMig(true)
        .withName(whole.name() + " MIG")
        .withUuid(UUID.nameUUIDFromBytes(seed))
        .withSpeeds(whole.speeds().withMemory(whole.speeds().memory() / slices))
        .withMemoryBytes(Math.max(1, whole.memoryBytes() / slices))
        .withMultiprocessors(Math.max(1, whole.multiprocessors() / slices));
  }

  /** A GPU in MIG mode has neither NVLinks nor peers. */
  private static Wiring rewire(Wiring old, int[] source, int sliced) {
    Matrix<Connection> connections =
        Matrix.of(
            source.length,
            (a, b) -> {
              Connection was = old.connections().at(source[a], source[b]);
              return source[a] == sliced || source[b] == sliced ? Connection.over(was.pcie()) : was;
            });
    Matrix<PeerAccess> access =
        Matrix.of(
            source.length,
            (a, b) ->
                !a.equals(b) && (source[a] == sliced || source[b] == sliced)
                    ? PeerAccess.NONE
                    : old.peerAccess().at(source[a], source[b]));
    List<Nic> nics =
        old.nics().stream()
            .map(
                nic ->
                    new Nic(nic.name(), Arrays.stream(source).mapToObj(nic.paths()::get).toList()))
            .toList();
    return new Wiring(connections, old.nvSwitch(), access, nics);
  }
}
