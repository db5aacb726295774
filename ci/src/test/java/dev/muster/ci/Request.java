package dev.muster.ci;

import com.github.dockerjava.api.command.CreateContainerCmd;
import com.github.dockerjava.api.model.AccessMode;
import com.github.dockerjava.api.model.Bind;
import com.github.dockerjava.api.model.DeviceRequest;
import com.github.dockerjava.api.model.HostConfig;
import com.github.dockerjava.api.model.Volume;
import dev.muster.UniqueId;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;

/**
 * What Docker is asked for: no network, every GPU if there are to be any, and else its defaults, so
 * that each container has its own namespaces and a {@code /dev/shm} of 64 MB.
 *
 * @param shared a folder on the host, for sockets and reports
 */
record Request(Target target, Path shared, List<String> arguments, List<String> environment) {
  /**
   * What the containers run.
   *
   * @param unpacked the archive's folder on the host
   */
  record Target(String image, boolean gpus, Path unpacked) {
    /**
     * The image is old enough for most drivers. Muster needs only what the runtime mounts in it.
     */
    static Target onGpus(Path unpacked) {
      return new Target("nvidia/cuda:12.4.1-base-ubuntu22.04", true, unpacked);
    }

    String backend() {
      return gpus ? "cuda" : "host";
    }
  }

  static final String REPORT = "conform.xml";

  private static final String HOME = "/opt/muster";
  private static final String SHARED = "/run/muster";

  /** The whole suite in one container. */
  static Request conform(Target target, Path shared, int tries) {
    return new Request(
        target,
        shared,
        List.of(
            "conform",
            "--backend",
            target.backend(),
            "--tries",
            "" + tries,
            "--junit-xml",
            SHARED + "/" + REPORT),
        List.of());
  }

  /** One rank of a job that has a container for each. */
  static Request rank(Target target, Path shared, UniqueId id, int rank, int ranks) {
    return new Request(
        target,
        shared,
        List.of(
            "join",
            "--json",
            "--backend",
            target.backend(),
            "--rank",
            "" + rank,
            "--ranks",
            "" + ranks,
            "--bytes",
            "96M"),
        List.of("MUSTER_ID=" + id.text(), "MUSTER_SOCKET_DIR=" + SHARED));
  }

  void applyTo(CreateContainerCmd create) {
    DeviceRequest gpus =
        new DeviceRequest()
            .withDriver("nvidia")
            .withCount(-1)
            .withCapabilities(List.of(List.of("gpu", "compute", "utility")));
    HostConfig host =
        Objects.requireNonNullElseGet(create.getHostConfig(), HostConfig::newHostConfig);
    create
        .withEntrypoint(HOME + "/bin/muster")
        .withCmd(arguments)
        .withEnv(environment)
        .withHostConfig(
            host.withDeviceRequests(target.gpus ? List.of(gpus) : List.of())
                .withNetworkMode("none")
                .withBinds(
                    new Bind(target.unpacked.toString(), new Volume(HOME), AccessMode.ro),
                    new Bind(shared.toString(), new Volume(SHARED), AccessMode.rw)));
  }
}
