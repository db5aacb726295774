package dev.muster.core.bootstrap;

import dev.muster.Bootstrap;
import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.core.network.Interfaces;
import dev.muster.core.settings.Settings;
import dev.muster.core.settings.Variables;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.core.wire.Root;
import dev.muster.core.wire.RootSocket;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Uses somebody else's all-gather to learn a job's id and, if its ranks are not all in one node, a
 * root. A rank that cannot go on says so in its value, so that no other is left waiting.
 */
public final class ExternalBootstrap {
  private static final String STEP = "bootstrapping";
  private static final int VALUE_BYTES = 1024;
  private static final int MAX_DETAIL = 240;

  /** Where to meet. With a listener, this is rank 0 and the root's port is open already. */
  public record Meeting(UniqueId id, Optional<Root> root, Optional<RootSocket> listener) {}

  private final Platform platform;
  private final Bootstrap bootstrap;
  private final Settings settings;
  private final Owner owner;
  private Optional<RootSocket> listener = Optional.empty();

  /** {@code owner} keeps the listener until somebody takes it. */
  public ExternalBootstrap(Platform platform, Bootstrap bootstrap, Settings settings, Owner owner) {
    this.platform = platform;
    this.bootstrap = bootstrap;
    this.settings = settings;
    this.owner = owner;
  }

  public Meeting meet(Supplier<UniqueId> newId) {
    boolean first = bootstrap.rank() == 0;
    List<List<String>> said =
        gather(
            () ->
                List.of(
                    first ? newId.get().text() : "",
                    NodeIdentity.place(platform, settings, bootstrap.rank()),
                    String.valueOf(settings.forceNetwork() || settings.root().isPresent())));
    UniqueId id = UniqueId.parse(said.getFirst().getFirst());
    boolean oneNode = said.stream().map(words -> words.get(1)).distinct().count() == 1;
    if (oneNode && said.stream().noneMatch(words -> Boolean.parseBoolean(words.get(2)))) {
      return new Meeting(id, Optional.empty(), Optional.empty());
    }
    String root =
        gather(() -> List.of(first ? settings.root().orElseGet(() -> listen(oneNode)) : ""))
            .getFirst()
            .getFirst();
    return new Meeting(id, Optional.of(Root.parse(root)), listener);
  }

  private String listen(boolean oneNode) {
    String ip =
        oneNode
            ? "127.0.0.1"
            : Interfaces.choose(platform, new Variables(platform), Optional.empty());
    listener = Optional.of(RootSocket.open(platform, ip, owner));
    return listener.get().root().toString();
  }

  /** Every rank's words, or on every rank the failure of the lowest that had none. */
  private List<List<String>> gather(Supplier<List<String>> own) {
    WireWriter value = new WireWriter();
    MusterException failure = null;
    try {
      List<String> words = own.get();
      value.putInt(words.size());
      words.forEach(value::putText);
    } catch (PlatformException | MusterException e) {
      failure = new MusterException(Failures.of(e, OptionalInt.of(bootstrap.rank()), STEP), e);
      String detail = failure.code() + ": " + failure.failure().detail();
      value.putInt(-1).putText(detail.substring(0, Math.min(MAX_DETAIL, detail.length())));
    }
    List<byte[]> values = allGather(Arrays.copyOf(value.toBytes(), VALUE_BYTES));
    if (failure != null) {
      throw failure;
    }
    return IntStream.range(0, values.size())
        .mapToObj(rank -> read(rank, new WireReader(values.get(rank))))
        .toList();
  }

  private static List<String> read(int rank, WireReader in) {
    try {
      int count = in.getInt();
      if (count < 0) {
        throw new MusterException(
            Failures.by(
                rank,
                Result.REMOTE_ERROR,
                STEP,
                "rank " + rank + " failed with " + in.getText(),
                "See that rank's error."),
            null);
      } else if (count == 0) {
        throw new WireReader.Malformed("empty");
      }
      return IntStream.range(0, count).mapToObj(_ -> in.getText()).toList();
    } catch (WireReader.Malformed e) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          STEP,
          "the all-gather mangled the value of rank " + rank,
          "Have it return each rank's bytes unchanged, by rank.");
    }
  }

  private List<byte[]> allGather(byte[] value) {
    List<byte[]> values;
    try {
      values = bootstrap.allGather(value);
    } catch (MusterException e) {
      throw e;
    } catch (Exception e) {
      if (e instanceof InterruptedException) {
        Interrupts.restore();
      }
      throw new MusterException(
          new Failure(
              Result.SYSTEM_ERROR,
              OptionalInt.empty(),
              STEP,
              "the all-gather failed: " + e,
              Optional.empty(),
              "See the launcher's output."),
          e);
    }
    if (values.size() != bootstrap.size()) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          STEP,
          "the all-gather gave " + values.size() + " values for " + bootstrap.size() + " ranks",
          "Have it return one for each rank.");
    }
    return values;
  }
}
