package dev.muster.core.control;

import dev.muster.Failure;
import dev.muster.Result;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.NativeError;
import dev.muster.platform.Sockets;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.IntSupplier;

/** The bytes of a {@link Message}: a number for its type, then its fields. */
final class MessageCodec {
  private MessageCodec() {}

  static byte[] encode(Message message) {
    WireWriter out = new WireWriter();
    WireWriter written =
        switch (message) {
          case Message.Hello m -> out.putInt(1).putBytes(m.nonce());
          case Message.Challenge m ->
              out.putInt(2).putBytes(m.proof()).putBytes(m.nonce()).putInt(m.hostRank());
          case Message.Claim m -> {
            out.putInt(3).putBytes(m.proof()).putInt(m.version()).putInt(m.generation());
            out.putInt(m.rank()).putInt(m.size()).putFlag(m.news().isPresent());
            yield m.news().isPresent() ? put(out, m.news().get()) : out;
          }
          case Message.Failed m -> put(out.putInt(4), m.failure()).putFlag(m.passOn());
          case Message.TryAgain _ -> out.putInt(5);
          case Message.Expired _ -> out.putInt(6);
          case Message.Peer m -> out.putInt(7).putInt(m.rank());
          case Message.Go _ -> out.putInt(8);
          case Message.Value m ->
              out.putInt(9)
                  .putLong(m.operation())
                  .putText(m.purpose())
                  .putBytes(m.bytes())
                  .putFlag(m.descriptor() != Sockets.NONE);
          case Message.RollCall _ -> out.putInt(10);
          case Message.Present m -> out.putInt(11).putLong(m.progress()).putFlag(m.waiting());
          case Message.Leaving m -> out.putInt(12).putLong(m.operations());
        };
    return written.toBytes();
  }

  /** The descriptor is always taken last, so a malformed message takes none. */
  static Message decode(byte[] bytes, IntSupplier descriptor) {
    WireReader in = new WireReader(bytes);
    return switch (in.getInt()) {
      case 1 -> new Message.Hello(in.getBytes());
      case 2 -> new Message.Challenge(in.getBytes(), in.getBytes(), in.getInt());
      case 3 ->
          new Message.Claim(
              in.getBytes(),
              in.getInt(),
              in.getInt(),
              in.getInt(),
              in.getInt(),
              in.getFlag() ? Optional.of(getFailure(in)) : Optional.empty());
      case 4 -> new Message.Failed(getFailure(in), in.getFlag());
      case 5 -> new Message.TryAgain();
      case 6 -> new Message.Expired();
      case 7 -> new Message.Peer(in.getInt(), descriptor.getAsInt());
      case 8 -> new Message.Go(descriptor.getAsInt());
      case 9 ->
          new Message.Value(
              in.getLong(),
              in.getText(),
              in.getBytes(),
              in.getFlag() ? descriptor.getAsInt() : Sockets.NONE);
      case 10 -> new Message.RollCall();
      case 11 -> new Message.Present(in.getLong(), in.getFlag());
      case 12 -> new Message.Leaving(in.getLong());
      default -> throw new WireReader.Malformed("an unknown type");
    };
  }

  private static WireWriter put(WireWriter out, Failure failure) {
    out.putEnum(failure.code()).putInt(failure.culprit().orElse(-1)).putText(failure.step());
    out.putText(failure.detail()).putFlag(failure.nativeCall().isPresent());
    failure
        .nativeCall()
        .ifPresent(call -> out.putText(call.name()).putEnum(call.source()).putInt(call.code()));
    return out.putText(failure.remedy());
  }

  private static Failure getFailure(WireReader in) {
    Result code = in.getEnum(Result.values());
    int culprit = in.getInt();
    return new Failure(
        code,
        culprit < 0 ? OptionalInt.empty() : OptionalInt.of(culprit),
        in.getText(),
        in.getText(),
        in.getFlag()
            ? Optional.of(
                new Failure.NativeCall(
                    in.getText(), in.getEnum(NativeError.Source.values()), in.getInt()))
            : Optional.empty(),
        in.getText());
  }
}
