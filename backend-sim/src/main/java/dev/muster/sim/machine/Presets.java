package dev.muster.sim.machine;

import dev.muster.platform.DeviceAttribute;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** Well-known machines. In each, CUDA ordinals equal NVML indices. */
final class Presets {
  static final List<String> NAMES =
      List.of(
          "dgx1-v100",
          "dgx-a100",
          "dgx-h100",
          "gb200",
          "pcie-8",
          "rtx4090-2",
          "single-h100",
          "no-gpu");

  /** The NVLinks between each pair of GPUs in the DGX-1's hybrid cube mesh. */
  private static final List<String> CUBE_MESH =
      List.of(
          "01122000",
          "10210200",
          "12020010",
          "21200001",
          "20000112",
          "02001021",
          "00101202",
          "00012120");

  /** The PCI bus of each GPU. Some have letters, as on real machines, whose case tools vary. */
  private static final Map<String, List<String>> BUSES =
      Map.of(
          "dgx1-v100", List.of("06", "07", "0A", "0B", "85", "86", "89", "8A"),
          "dgx-a100", List.of("07", "0F", "47", "4E", "87", "90", "B7", "BD"),
          "dgx-h100", List.of("1B", "43", "52", "61", "9D", "C3", "D1", "DF"),
          "gb200", List.of("0A", "1A", "2A", "3A"),
          "pcie-8", List.of("1A", "1B", "3D", "3E", "88", "89", "B1", "B2"),
          "rtx4090-2", List.of("01", "0C"),
          "single-h100", List.of("0A"));

  private Presets() {}

  static Machine named(String name) {
    Machine machine = withoutAddresses(name);
    List<Gpu> gpus = new ArrayList<>();
    for (String bus : BUSES.getOrDefault(name, List.of())) {
      gpus.add(machine.gpus().get(gpus.size()).withBusId("0000:" + bus + ":00.0"));
    }
    return machine.withGpus(gpus, machine.wiring());
  }

  private static Machine withoutAddresses(String name) {
    return switch (name) {
      case "dgx1-v100" -> dgx1();
      case "dgx-a100" ->
          switched(
              server(
                  name,
                  8,
                  64,
                  product("NVIDIA A100-SXM4-80GB", 80, 108, 80),
                  pairs(PciePath.PXB, PciePath.NODE),
                  8),
              12);
      case "dgx-h100" ->
          switched(server(name, 8, 56, h100(), pairs(PciePath.NODE, PciePath.NODE), 8), 18);
      case "gb200" ->
          switched(
              server(
                  name,
                  4,
                  72,
                  product("NVIDIA GB200", 186, 152, 100),
                  pairs(PciePath.NODE, PciePath.NODE),
                  4),
              18);
      case "pcie-8" ->
          server(
              name,
              8,
              32,
              product("NVIDIA L40S", 48, 142, 89),
              pairs(PciePath.PIX, PciePath.NODE),
              2);
      case "rtx4090-2" ->
          Machine.of(name, 2)
              .withEveryGpu(product("NVIDIA GeForce RTX 4090", 24, 128, 89))
              .withEveryGpu(Presets::withoutRdma)
              .withWiring(wiring -> wiring.withPeerAccess(PeerAccess.NONE));
      case "single-h100" -> Machine.of(name, 1).withEveryGpu(h100());
      case "no-gpu" ->
          Machine.of(name, 0)
              .withDriver(CudaDriver.of(13000).withState(CudaDriver.State.ABSENT))
              .withNvml(NvmlState.ABSENT);
      default ->
          throw new IllegalArgumentException(
              "there is no preset '" + name + "'; there are " + String.join(", ", NAMES));
    };
  }

  private static Machine dgx1() {
    Machine server =
        server(
            "dgx1-v100",
            8,
            20,
            product("Tesla V100-SXM2-32GB", 32, 80, 70),
            pairs(PciePath.PIX, PciePath.PHB),
            4);
    Wiring pcie = server.wiring();
    Matrix<Connection> links =
        Matrix.of(
            8,
            (a, b) ->
                new Connection(
                    CUBE_MESH.get(a).charAt(b) - '0', pcie.connections().at(a, b).pcie()));
    Matrix<PeerAccess> access =
        Matrix.of(
            8,
            (a, b) ->
                a.equals(b) || links.at(a, b).nvLinks() > 0 ? PeerAccess.WORKS : PeerAccess.NONE);
    return server.withGpus(server.gpus(), new Wiring(links, false, access, pcie.nics()));
  }

  /** Two sockets, each with half of the GPUs and half of the network cards. */
  private static Machine server(
      String name,
      int count,
      int cpusPerSocket,
      UnaryOperator<Gpu> product,
      BiFunction<Integer, Integer, PciePath> withinSocket,
      int nics) {
    int half = count / 2;
    List<Gpu> gpus =
        IntStream.range(0, count)
            .mapToObj(n -> product.apply(Gpu.numbered(n)).withNumaNode(n / half))
            .toList();
    Matrix<PciePath> paths =
        Matrix.of(
            count,
            (a, b) ->
                a.equals(b)
                    ? PciePath.X
                    : a / half == b / half ? withinSocket.apply(a, b) : PciePath.SYS);
    List<Nic> cards = new ArrayList<>();
    for (int n = 0; n < nics; n++) {
      List<PciePath> beside = paths.rows().get(n * count / nics);
      cards.add(
          new Nic(
              "mlx5_" + n,
              beside.stream().map(path -> path == PciePath.X ? PciePath.PIX : path).toList()));
    }
    Wiring wiring =
        new Wiring(
            Matrix.of(count, (a, b) -> Connection.over(paths.at(a, b))),
            false,
            Matrix.of(count, (_, _) -> PeerAccess.WORKS),
            cards);
    return Machine.of(name, 0)
        .withNumaNodes(
            List.of(NumaNode.of(0, 0, cpusPerSocket), NumaNode.of(1, cpusPerSocket, cpusPerSocket)))
        .withGpus(gpus, wiring);
  }

  private static BiFunction<Integer, Integer, PciePath> pairs(PciePath within, PciePath between) {
    return (a, b) -> a / 2 == b / 2 ? within : between;
  }

  private static Machine switched(Machine server, int nvLinks) {
    Wiring pcie = server.wiring();
    Matrix<Connection> links =
        Matrix.of(
            server.gpus().size(),
            (a, b) ->
                new Connection(a.equals(b) ? 0 : nvLinks, pcie.connections().at(a, b).pcie()));
    return server
        .withGpus(server.gpus(), new Wiring(links, true, pcie.peerAccess(), pcie.nics()))
        .withEveryGpu(gpu -> gpu.withPeerBudget(Machine.MAX_GPUS));
  }

  private static UnaryOperator<Gpu> h100() {
    return product("NVIDIA H100 80GB HBM3", 80, 132, 90);
  }

  private static UnaryOperator<Gpu> product(
      String name, long gibibytes, int multiprocessors, int sm) {
    return gpu ->
        gpu.withName(name)
            .withMemoryBytes(gibibytes << 30)
            .withMultiprocessors(multiprocessors)
            .withComputeCapability(sm / 10, sm % 10);
  }

  private static Gpu withoutRdma(Gpu gpu) {
    return gpu.withAttribute(DeviceAttribute.GPU_DIRECT_RDMA_SUPPORTED, 0)
        .withAttribute(DeviceAttribute.GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED, 0)
        .withAttribute(DeviceAttribute.DMA_BUF_SUPPORTED, 0);
  }
}
