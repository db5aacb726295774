package dev.muster.cli;

import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.Options;
import dev.muster.ReduceOp;
import dev.muster.UniqueId;
import dev.muster.cli.console.BackendKind;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.Style;
import dev.muster.cli.job.Ids;
import dev.muster.cli.job.JobScript;
import dev.muster.cli.job.JobSpec;
import dev.muster.cli.job.Mode;
import dev.muster.cli.job.OptionFlags;
import dev.muster.cuda.CudaBackend;
import dev.muster.cuda.HostBackend;
import dev.muster.harness.real.RankProcess;
import dev.muster.standin.Program;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.net.URISyntaxException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;

/**
 * The run from which the JVM makes its start-up cache. It takes the paths that a start depends on,
 * all in this process, and touches no GPU.
 */
public final class Training {
  private Training() {}

  /** Trains, also on any CUDA programs that it is given, and fails if a command does. */
  public static void main(String[] args)
      throws IOException, URISyntaxException, InterruptedException {
    muster("--help");
    muster("id");
    muster("topo", "dgx1-v100");
    muster("run", "--topology", "dgx1-v100", "--mode", "mixed");
    muster("run", "--ranks", "2", "--mode", "processes", "--cumem", "off", "--json");
    muster("bench", "--ranks", "2", "--bytes", "128", "--json");
    if (System.getProperty("os.name").equals("Linux")) {
      muster(
          "join", "--backend", "host", "--id", Ids.random().text(), "--rank", "0", "--ranks", "1");
      JobSpec job =
          new JobSpec(
              BackendKind.HOST, Mode.THREADS, 1, 2, List.of(), new OptionFlags(), 128, Map.of());
      RankProcess.rehearse(JobScript.PLAIN.inRealProcesses(job));
      muster("run", "--backend", "host", "--ranks", "1");
      reduceOften(false);
      reduceOften(true);
      loadAllBeside(CudaBackend.class);
    }
    for (String program : args) {
      muster("exec", "--topology", "dgx-h100", "--", program);
      loadAllBeside(Program.class);
    }
    loadAllBeside(Main.class);
    // The cache is written as the JVM exits.
    System.exit(0);
  }

  /** The cache keeps profiles, with which a young JVM compiles these paths at once. */
  private static void reduceOften(boolean overSockets) {
    Options options = Options.defaults().forceNetwork(overSockets);
    try (Backend backend = HostBackend.open();
        ExecutorService threads = Executors.newCachedThreadPool()) {
      UniqueId id = backend.newId();
      var peer =
          CompletableFuture.runAsync(() -> reduceOften(backend.join(id, 1, 2, options)), threads);
      reduceOften(backend.join(id, 0, 2, options));
      peer.join();
    }
  }

  private static void reduceOften(Communicator comm) {
    try (comm;
        Buffer buffer = comm.allocate(1 << 20)) {
      for (int call = 0; call < 20_000; call++) {
        long count = call % 100 == 0 ? buffer.size() / Float.BYTES : 32;
        comm.allReduce(buffer, buffer, count, DataType.FLOAT32, ReduceOp.SUM, comm.stream());
      }
    }
  }

  private static void muster(String... args) {
    Console console =
        new Console(
            new PrintWriter(Writer.nullWriter()),
            new PrintWriter(System.err, true, StandardCharsets.UTF_8),
            Style.ofTerminal());
    if (Main.run(console, args) != 0) {
      throw new IllegalStateException("muster " + args[0] + " failed");
    }
  }

  /** What only a GPU would run can at least be parsed and verified ahead of time. */
  private static void loadAllBeside(Class<?> member) throws IOException, URISyntaxException {
    Path jar = Path.of(member.getProtectionDomain().getCodeSource().getLocation().toURI());
    try (JarFile classes = new JarFile(jar.toFile())) {
      for (String name : classes.stream().map(JarEntry::getName).toList()) {
        if (name.endsWith(".class") && !name.contains("-")) {
          load(name.substring(0, name.length() - ".class".length()).replace('/', '.'));
        }
      }
    }
  }

  private static void load(String name) {
    try {
      Class.forName(name, false, Training.class.getClassLoader());
    } catch (ClassNotFoundException e) {
      throw new LinkageError(name, e);
    }
  }
}
