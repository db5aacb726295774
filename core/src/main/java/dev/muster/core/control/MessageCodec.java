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
            out.putInt(m.rank()).putInt(m.size()).putFlag(m.whereabouts().isPresent());
            m.whereabouts().ifPresent(whereabouts -> put(out, whereabouts));
            out.putFlag(m.news().isPresent());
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
          case Message.Parent m -> put(out.putInt(13).putInt(m.rank()), m.whereabouts());
          case Message.Linked _ -> out.putInt(14);
          case Message.Places m -> out.putInt(15).putBytes(m.roster());
          case Message.Beat m ->
              out.putInt(16)
                  .putLong(m.intervalNanos())
                  .putInt(m.laggard())
                  .putLong(m.presence().progress())
                  .putFlag(m.presence().waiting())
                  .putFlag(m.awaited())
                  .putLong(m.gathering());
          case Message.Routed m ->
              out.putInt(17).putInt(m.from()).putInt(m.to()).putBytes(m.bytes());
          case Message.Left m -> out.putInt(18).putInt(m.rank()).putLong(m.operations());
          case Message.Done _ -> out.putInt(19);
          case Message.Enquiry m ->
              out.putInt(20).putInt(m.from()).putInt(m.to()).putLong(m.transfer());
          case Message.Behind m ->
              out.putInt(21)
                  .putInt(m.from())
                  .putInt(m.to())
                  .putLong(m.transfer())
                  .putFlag(m.closed());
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
              in.getFlag() ? Optional.of(getWhereabouts(in)) : Optional.empty(),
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
      case 13 -> new Message.Parent(in.getInt(), getWhereabouts(in));
      case 14 -> new Message.Linked();
      case 15 -> new Message.Places(in.getBytes());
      case 16 ->
          new Message.Beat(
              in.getLong(),
              in.getInt(),
              new Message.Present(in.getLong(), in.getFlag()),
              in.getFlag(),
              in.getLong());
      case 17 -> new Message.Routed(in.getInt(), in.getInt(), in.getBytes());
      case 18 -> new Message.Left(in.getInt(), in.getLong());
      case 19 -> new Message.Done();
      case 20 -> new Message.Enquiry(in.getInt(), in.getInt(), in.getLong());
      case 21 -> new Message.Behind(in.getInt(), in.getInt(), in.getLong(), in.getFlag());
      default -> throw new WireReader.Malformed("an unknown type");
    };
  }

  private static WireWriter put(WireWriter out, Message.Whereabouts whereabouts) {
    return out.putText(whereabouts.node()).putText(whereabouts.ip()).putInt(whereabouts.port());
  }

  private static Message.Whereabouts getWhereabouts(WireReader in) {
    return new Message.Whereabouts(in.getText(), in.getText(), in.getInt());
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
