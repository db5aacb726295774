package dev.muster.sim.machine;

import dev.muster.platform.DeviceAttribute;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.IntStream;

/**
 * Well-known machines. In each, CUDA ordinals equal NVML indices. Some PCI addresses have letters,
 * as on real machines, where tools disagree on their case.
 */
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

  /** NVLink-C2C joins a GB200's GPUs to their CPUs, in place of PCIe. */
  private static final double C2C_SPEED = 170;

  private Presets() {}

  static Machine named(String name) {
    Machine host = Machine.of(name, 0);
    return switch (name) {
      case "dgx1-v100" -> {
        List<Gpu> gpus = onPcie(3, gpus(Product.V100_32GB, "06 07 0A 0B 85 86 89 8A"));
        yield cubeMesh(server(host, gpus, 20, PciePath.PIX, PciePath.PHB, 4));
      }
      case "dgx-a100" -> {
        List<Gpu> gpus = onPcie(4, gpus(Product.A100_80GB, "07 0F 47 4E 87 90 B7 BD"));
        yield switched(server(host, gpus, 64, PciePath.PXB, PciePath.NODE, 8), 12);
      }
      case "dgx-h100" -> {
        List<Gpu> gpus = onPcie(5, gpus(Product.H100, "1B 43 52 61 9D C3 D1 DF"));
        yield switched(server(host, gpus, 56, PciePath.NODE, PciePath.NODE, 8), 18);
      }
      case "gb200" -> {
        List<Gpu> gpus = gpus(Product.GB200, "0A 1A 2A 3A");
        yield switched(server(host, gpus, 72, PciePath.NODE, PciePath.NODE, 4), 18)
            .withEveryGpu(gpu -> gpu.withSpeeds(gpu.speeds().withHostLink(C2C_SPEED)));
      }
      case "pcie-8" -> {
        List<Gpu> gpus = onPcie(4, gpus(Product.L40S, "1A 1B 3D 3E 88 89 B1 B2"));
        yield server(host, gpus, 32, PciePath.PIX, PciePath.NODE, 2);
      }
      case "rtx4090-2" ->
          workstation(host, onPcie(4, gpus(Product.RTX_4090, "01 0C")))
              .withEveryGpu(Presets::withoutRdma)
              .withWiring(wiring -> wiring.withPeerAccess(PeerAccess.NONE));
      case "single-h100" -> workstation(host, onPcie(5, gpus(Product.H100, "0A")));
      case "no-gpu" ->
          host.withDriver(host.driver().withState(CudaDriver.State.ABSENT))
              .withNvml(NvmlState.ABSENT);
      default ->
          throw new IllegalArgumentException(
              "there is no preset '" + name + "'; there are " + String.join(", ", NAMES));
    };
  }

  private static List<Gpu> gpus(Product product, String buses) {
    List<Gpu> gpus = new ArrayList<>();
    for (String bus : buses.split(" ", -1)) {
      gpus.add(product.applyTo(Gpu.numbered(gpus.size())).withBusId("0000:" + bus + ":00.0"));
    }
    return gpus;
  }

  private static List<Gpu> onPcie(int generation, List<Gpu> gpus) {
    return gpus.stream().map(gpu -> gpu.withPcie(PcieLink.of(generation, 16))).toList();
  }

  private static Machine workstation(Machine host, List<Gpu> gpus) {
    return host.withGpus(gpus, Wiring.uniform(gpus.size(), Connection.over(PciePath.PHB)));
  }

  /** Two sockets, each with half of the GPUs, in pairs, and half of the network cards. */
  private static Machine server(
      Machine host,
      List<Gpu> gpus,
      int cpusPerSocket,
      PciePath inPair,
      PciePath inSocket,
      int nics) {
    int count = gpus.size();
    int half = count / 2;
    Matrix<PciePath> paths =
        Matrix.of(
            count,
            (a, b) -> {
              if (a / half != b / half) {
                return PciePath.SYS;
              }
              return a.equals(b) ? PciePath.X : a / 2 == b / 2 ? inPair : inSocket;
            });
    List<Nic> cards = new ArrayList<>();
    for (int n = 0; n < nics; n++) {
      List<PciePath> beside = paths.rows().get(n * count / nics);
      cards.add(
          new Nic(
              "mlx5_" + n,
              beside.stream().map(path -> path == PciePath.X ? PciePath.PIX : path).toList()));
    }
    return host.withNumaNodes(
            List.of(NumaNode.of(0, 0, cpusPerSocket), NumaNode.of(1, cpusPerSocket, cpusPerSocket)))
        .withGpus(
            IntStream.range(0, count).mapToObj(n -> gpus.get(n).withNumaNode(n / half)).toList(),
            new Wiring(
                Matrix.of(count, (a, b) -> Connection.over(paths.at(a, b))),
                false,
                Matrix.of(count, (_, _) -> PeerAccess.WORKS),
                cards));
  }

  private static Machine cubeMesh(Machine server) {
    BiFunction<Integer, Integer, Integer> links = (a, b) -> CUBE_MESH.get(a).charAt(b) - '0';
    Matrix<PeerAccess> access =
        Matrix.of(
            CUBE_MESH.size(),
            (a, b) -> a.equals(b) || links.apply(a, b) > 0 ? PeerAccess.WORKS : PeerAccess.NONE);
    return server.withWiring(pcie -> withNvLinks(pcie, links).withPeerAccess(access));
  }

  private static Machine switched(Machine server, int nvLinks) {
    return server
        .withWiring(
            pcie -> withNvLinks(pcie, (a, b) -> a.equals(b) ? 0 : nvLinks).withNvSwitch(true))
        .withEveryGpu(gpu -> gpu.withPeerBudget(Machine.MAX_GPUS));
  }

  private static Wiring withNvLinks(Wiring pcie, BiFunction<Integer, Integer, Integer> links) {
    Matrix<Connection> paths = pcie.connections();
    return pcie.withConnections(
        Matrix.of(paths.size(), (a, b) -> Connection.of(links.apply(a, b), paths.at(a, b).pcie())));
  }

  private static Gpu withoutRdma(Gpu gpu) {
    return gpu.withAttribute(DeviceAttribute.GPU_DIRECT_RDMA_SUPPORTED, 0)
        .withAttribute(DeviceAttribute.GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED, 0)
        .withAttribute(DeviceAttribute.DMA_BUF_SUPPORTED, 0);
  }
}
