package dev.muster.cuda.launch;

import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.UniqueId;
import dev.muster.platform.Driver;
import dev.muster.platform.PlatformException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/** Takes a process from its placing into the job. */
public record Arrival(Variables variables, Placing placing) {
  public Communicator join(Backend backend, Options given) {
    Options options = onLocalDevice(backend.platform().driver(), given);
    boolean rooted = options.root().isPresent() || variables.has("MUSTER_ROOT");
    options = rooted ? options : placing.root().map(options::root).orElse(options);
    Optional<UniqueId> id =
        variables
            .text("MUSTER_ID")
            .map(UniqueId::parse)
            .or(() -> variables.text("MUSTER_ID_FILE").map(Path::of).map(IdFile::read));
    if (id.isPresent() && (rooted || !needsExchange())) {
      return backend.join(id.get(), placing.rank(), placing.size(), options);
    } else if (placing.pmix()) {
      Duration timeout = backend.timeout(options);
      return backend.join(new PmixBootstrap(placing.rank(), placing.size(), timeout), options);
    }
    String job = placing.job().orElseThrow(Arrival::noId);
    Path directory = Path.of(System.getProperty("java.io.tmpdir"));
    try (IdFile agreed = IdFile.agree(directory, job, placing.rank(), backend.newId())) {
      return backend.join(agreed.id(), placing.rank(), placing.size(), options);
    }
  }

  /** Open MPI's variables name no host, so across hosts an id is not enough. */
  private boolean needsExchange() {
    return placing.pmix()
        && variables
            .number("OMPI_COMM_WORLD_LOCAL_SIZE")
            .filter(local -> local < placing.size())
            .isPresent();
  }

  /** A launcher may show each rank all of the host's GPUs, or only its own. */
  private Options onLocalDevice(Driver driver, Options options) {
    if (options.device().isPresent() || options.cpu().orElse(false)) {
      return options;
    }
    try {
      driver.init(0);
      int count = driver.deviceCount();
      return count == 0 || driver.currentContext() != 0
          ? options
          : options.device(Math.floorMod(placing.localRank(), count));
    } catch (PlatformException noDriver) {
      // Either the ranks are CPU ranks, or the join meets the same error and explains it.
      return options;
    }
  }

  private static MusterException noId() {
    return Problems.invalid(
        "there is no id",
        "Give every rank the line from `muster id`, in MUSTER_ID or in the file that MUSTER_ID_FILE names.");
  }
}
