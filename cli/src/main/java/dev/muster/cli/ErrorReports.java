package dev.muster.cli;

import com.google.gson.JsonObject;
import dev.muster.Failure;
import dev.muster.Result;
import dev.muster.cli.console.CommandReport;
import dev.muster.cli.console.ExitStatus;
import dev.muster.cli.console.WrongCall;
import dev.muster.cli.job.JobFailures;
import dev.muster.sim.machine.file.MachineFileException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.util.OptionalInt;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Turns whatever a command threw into a report. */
final class ErrorReports {
  private ErrorReports() {}

  /** The report, which keeps {@code keys}. Only a bug in Muster gets a stack trace. */
  static CommandReport report(Throwable thrown, JsonObject keys) {
    return switch (thrown) {
      case ParameterException e -> wrongCall(Result.INVALID_ARGUMENT, explain(e), keys);
      case WrongCall e -> wrongCall(e.code(), String.valueOf(e.getMessage()), keys);
      case MachineFileException e ->
          wrongCall(Result.INVALID_ARGUMENT, String.valueOf(e.getMessage()), keys);
      case UncheckedIOException e when e.getCause() != null -> report(e.getCause(), keys);
      case IOException e -> wrongCall(Result.INVALID_ARGUMENT, explain(e), keys);
      case InvalidPathException e ->
          wrongCall(Result.INVALID_ARGUMENT, "'" + e.getInput() + "' is not a path.", keys);
      default -> failure(JobFailures.of(thrown, "running the command"), keys);
    };
  }

  private static String explain(ParameterException e) {
    String cause = String.valueOf(e.getMessage());
    String guess =
        e instanceof UnmatchedArgumentException unknown && !unknown.getSuggestions().isEmpty()
            ? " Did you mean " + unknown.getSuggestions().getFirst() + "?"
            : "";
    String command = e.getCommandLine().getCommandSpec().qualifiedName();
    return cause + (cause.endsWith(".") ? "" : ".") + guess + " See '" + command + " --help'.";
  }

  private static String explain(IOException e) {
    return switch (e) {
      case NoSuchFileException missing ->
          missing.getFile() + ": no such file or directory. Check the path.";
      case AccessDeniedException denied ->
          denied.getFile() + ": permission denied. Choose another path.";
      default -> String.valueOf(e.getMessage());
    };
  }

  private static CommandReport wrongCall(Result code, String message, JsonObject keys) {
    return report(ExitStatus.WRONG_CALL, code, OptionalInt.empty(), message, keys);
  }

  private static CommandReport failure(Failure failure, JsonObject keys) {
    Result code = failure.code();
    return report(ExitStatus.of(code), code, failure.culprit(), failure.message(), keys);
  }

  private static CommandReport report(
      ExitStatus status, Result code, OptionalInt culprit, String message, JsonObject keys) {
    keys.addProperty("ok", false);
    keys.addProperty("code", code.name());
    keys.addProperty("culprit", culprit.isPresent() ? culprit.getAsInt() : null);
    keys.addProperty("message", message);
    boolean named = message.startsWith(code.name());
    return new CommandReport(
        status, keys, "muster: " + (named ? "" : code + ": ") + message + "\n");
  }
}
