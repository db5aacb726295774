package dev.muster.cli;

import dev.muster.cli.console.Console;
import dev.muster.cli.console.ExitStatus;
import dev.muster.MusterException;
import dev.muster.platform.NativeError;
import java.util.OptionalInt;
import dev.muster.platform.PlatformException;
import dev.muster.cli.console.Report;
import dev.muster.Result;
import dev.muster.cli.console.WrongCall;
import com.google.gson.JsonObject;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Turns whatever a command threw into a report. */
final class Errors {
  private Errors() {}

  /** The report, which keeps {@code keys}. Only a bug in Muster gets a stack trace. */
  static Report report(Throwable thrown, JsonObject keys, Console console) {
    return switch (thrown) {
      case ParameterException e -> wrongCall(Result.INVALID_ARGUMENT, explain(e), keys);
      case WrongCall e -> wrongCall(e.code(), String.valueOf(e.getMessage()), keys);
      case MusterException e ->
          report(ExitStatus.of(e.code()), e.code(), e.culprit(), e.failure().message(), keys);
      case PlatformException e -> failure(codeOf(e), String.valueOf(e.getMessage()), keys);
      case UncheckedIOException e when e.getCause() != null -> report(e.getCause(), keys, console);
      case IOException e -> wrongCall(Result.INVALID_ARGUMENT, explain(e), keys);
      case InvalidPathException e ->
          wrongCall(Result.INVALID_ARGUMENT, "'" + e.getInput() + "' is not a path.", keys);
      case OutOfMemoryError e ->
          failure(
              Result.SYSTEM_ERROR,
              e + ". Ask for less, or give Java more, as in MUSTER_JAVA_OPTS=-Xmx8g.",
              keys);
      default -> {
        thrown.printStackTrace(console.err());
        yield failure(Result.INTERNAL_ERROR, thrown + ". This is a bug in Muster.", keys);
      }
    };
  }

  private static Result codeOf(PlatformException e) {
    return e.source() == NativeError.Source.CUDA
        ? Result.UNHANDLED_CUDA_ERROR
        : Result.SYSTEM_ERROR;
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

  private static Report wrongCall(Result code, String message, JsonObject keys) {
    return report(ExitStatus.WRONG_CALL, code, OptionalInt.empty(), message, keys);
  }

  private static Report failure(Result code, String message, JsonObject keys) {
    return report(ExitStatus.FAILED, code, OptionalInt.empty(), message, keys);
  }

  private static Report report(
      ExitStatus status, Result code, OptionalInt culprit, String message, JsonObject keys) {
    keys.addProperty("ok", false);
    keys.addProperty("code", code.name());
    keys.addProperty("culprit", culprit.isPresent() ? culprit.getAsInt() : null);
    keys.addProperty("message", message);
    boolean named = message.startsWith(code.name());
    return new Report(status, keys, "muster: " + (named ? "" : code + ": ") + message + "\n");
  }
}
