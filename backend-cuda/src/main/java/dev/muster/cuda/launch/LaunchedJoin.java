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
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Takes a launched process into its job: finds its GPU, the job's id and the root. */
public record LaunchedJoin(LaunchedRank self, Backend backend) {
  public Communicator join(Options given) {
    Options options = onLocalDevice(backend.platform().driver(), given);
    Environment environment = self.environment;
    boolean rooted = options.root().isPresent() || environment.has("MUSTER_ROOT");
    Optional<UniqueId> id =
        environment
            .text("MUSTER_ID")
            .map(UniqueId::parse)
            .or(() -> environment.text("MUSTER_ID_FILE").map(Path::of).map(IdFile::read));
    // No mpirun names a host in its variables, so across hosts an id is not enough.
    boolean canMeet = rooted || !self.roots().isEmpty() || self.isOnOneHost().orElse(true);
    Optional<Supplier<KeyValueClient>> store = store();
    if (store.isPresent() && (id.isEmpty() || !canMeet)) {
      Duration timeout = backend.timeout(options);
      return backend.join(
          new LauncherBootstrap(self.rank(), self.size(), timeout, store.get()), options);
    } else if (id.isPresent()) {
      return backend.join(id.get(), self.rank(), self.size(), rooted ? options : withRoot(options));
    }
    String job = self.localJob().orElseThrow(LaunchedJoin::noId);
    Path directory = Path.of(System.getProperty("java.io.tmpdir"));
    try (IdFile agreed = IdFile.agree(directory, job, self.rank(), backend.newId())) {
      return backend.join(agreed.id(), self.rank(), self.size(), options);
    }
  }

  private Optional<Supplier<KeyValueClient>> store() {
    return self.hasPmix()
        ? Optional.of(Pmix::new)
        : self.pmiSocket().map(socket -> () -> new Pmi(backend.platform(), socket, self.rank()));
  }

  private Options withRoot(Options options) {
    List<String> roots = self.roots();
    return switch (roots.size()) {
      case 0 -> options;
      case 1 -> options.root(roots.getFirst());
      default -> options.root(RootSearch.among(roots, backend.timeout(options)));
    };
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
          : options.device(Math.floorMod(self.localRank(), count));
    } catch (PlatformException noDriver) {
      // Either the ranks are CPU ranks, or the join meets the same error and explains it.
      return options;
    }
  }

  private static MusterException noId() {
    return LaunchErrors.invalid(
        "there is no id",
        "Give every rank the line from `muster id`, in MUSTER_ID or in the file that MUSTER_ID_FILE names.");
  }
}
