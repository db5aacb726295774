package dev.muster.cli.exec;

import dev.muster.cli.console.Console;
import dev.muster.cli.console.WrongCall;
import dev.muster.sim.KernelStandIn;
import dev.muster.sim.machine.file.Described;
import dev.muster.sim.machine.file.Machines;
import dev.muster.standin.Program;
import java.io.IOException;
import java.io.Writer;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The program and the flags that {@code exec} and {@code sweep} share, as a mixin. */
final class ProgramFlags {
  /** The values of {@code --nccl}. */
  enum Nccl {
    MUSTER,
    OWN
  }

  @Option(
      names = "--nccl",
      paramLabel = "muster|own",
      description = "Whose libnccl.so.2 the program gets. Default: muster.")
  private Nccl nccl = Nccl.MUSTER;

  @Option(
      names = "--topology",
      paramLabel = "NAME|FILE",
      description = "The simulated machine: a preset or a file. Default: dgx-a100.")
  private String topology = "dgx-a100";

  @Option(
      names = "--ranks",
      paramLabel = "N",
      description = "Start N copies, with torchrun's variables.")
  private @Nullable Integer ranks;

  @Option(
      names = "--fault",
      paramLabel = "FAULT",
      description =
          "RANK:CALL[@STACK][:N[+]]=EFFECT, such as 0:cudaMalloc:2=OUT_OF_MEMORY or 1:cuInit=kill. May be repeated.")
  private List<String> faults = new ArrayList<>();

  @Option(
      names = "--timeout",
      paramLabel = "TIME",
      description = "A run that takes longer has hung, and is killed.")
  private @Nullable Duration timeout;

  @Option(names = "--env", paramLabel = "NAME=VALUE", description = "A variable for the program.")
  private Map<String, String> environment = new LinkedHashMap<>();

  @Option(
      names = "--kernel",
      paramLabel = "NAME=CLASS",
      description = "Run a KernelStandIn in place of a kernel. Kernels without one are skipped.")
  private Map<String, String> kernels = new LinkedHashMap<>();

  @Option(
      names = "--class-path",
      paramLabel = "PATH",
      description = "The folders and jars that hold those classes. Default: this folder.")
  private String classPath = ".";

  @Option(names = "--report", paramLabel = "FILE", description = "Also write the report as JSON.")
  private @Nullable Path report;

  @Parameters(paramLabel = "CMD", description = "The program and its arguments, after --.")
  private List<String> command = new ArrayList<>();

  /** Checks the flags, and says on the console what had to be assumed. */
  Program resolve(Console console) throws IOException {
    if (command.isEmpty()) {
      throw new WrongCall(
          "No program was given. Put it after --, as in: muster exec -- ./my-server");
    }
    Described described = Machines.load(topology);
    described.assumptions().forEach(assumed -> console.progress("muster: " + assumed));
    Program program = Program.of(command).machine(described.machine(), topology);
    program = nccl == Nccl.OWN ? program.ownNccl() : program;
    program = ranks == null ? program : program.ranks(ranks);
    program = timeout == null ? program : program.timeout(timeout);
    program = program.fault(String.join(",", faults));
    for (Map.Entry<String, String> variable : environment.entrySet()) {
      program = program.environment(variable.getKey(), variable.getValue());
    }
    return kernels.isEmpty() ? program : withKernels(program);
  }

  /** Opens the file of {@code --report}, so that a wrong path does not cost a run. */
  Writer openReport() throws IOException {
    return report == null ? Writer.nullWriter() : Files.newBufferedWriter(report);
  }

  String name() {
    return command.getFirst();
  }

  /** The program and its machine, in a few words. */
  String describe() {
    return name() + " on a simulated " + topology;
  }

  private Program withKernels(Program plain) throws IOException {
    List<URL> places = new ArrayList<>();
    for (String place : classPath.split(":", -1)) {
      places.add(Path.of(place).toUri().toURL());
    }
    var loader = new URLClassLoader(places.toArray(URL[]::new), getClass().getClassLoader());
    Program program = plain.replayedWith(List.of("--class-path", classPath));
    for (Map.Entry<String, String> kernel : kernels.entrySet()) {
      program =
          program
              .kernel(kernel.getKey(), load(loader, kernel.getValue()))
              .replayedWith(List.of("--kernel", kernel.getKey() + "=" + kernel.getValue()));
    }
    return program;
  }

  private KernelStandIn load(ClassLoader loader, String name) {
    try {
      return loader.loadClass(name).asSubclass(KernelStandIn.class).getConstructor().newInstance();
    } catch (ClassNotFoundException _) {
      throw new WrongCall(
          "There is no class " + name + " in '" + classPath + "'. Check --class-path.");
    } catch (ReflectiveOperationException | ClassCastException e) {
      throw new WrongCall(
          name + " must be a public KernelStandIn that can be made without arguments: " + e + ".");
    }
  }
}
