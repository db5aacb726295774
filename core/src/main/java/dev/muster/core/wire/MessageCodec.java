package dev.muster.core.wire;

import dev.muster.Failure;
import dev.muster.Result;
import dev.muster.core.context.Origin;
import dev.muster.core.diagnosis.Position;
import dev.muster.core.diagnosis.Status;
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
              out.putInt(2).putBytes(m.proof()).putBytes(m.nonce()).putInt(m.serverRank());
          case Message.Claim m -> {
            out.putInt(3).putBytes(m.proof()).putInt(m.version()).putInt(m.generation());
            out.putInt(m.rank()).putInt(m.size()).putFlag(m.location().isPresent());
            m.location().ifPresent(location -> put(out, location));
            out.putFlag(m.news().isPresent());
            yield m.news().isPresent() ? put(out, m.news().get()) : out;
          }
          case Message.Failed m ->
              put(out.putInt(4), m.origin().failure())
                  .putFlag(m.passOn())
                  .putEnum(m.origin().loss())
                  .putTexts(m.origin().failure().history());
          case Message.TryAgain _ -> out.putInt(5);
          case Message.Expired _ -> out.putInt(6);
          case Message.Peer m -> out.putInt(7).putInt(m.rank());
          case Message.Go _ -> out.putInt(8);
          case Message.Parent m -> put(out.putInt(9).putInt(m.rank()), m.location());
          case Message.Linked _ -> out.putInt(10);
          case Message.Complete m -> out.putInt(11).putBytes(m.outcome());
          case Message.Value m ->
              out.putInt(12)
                  .putFlag(m.inTree())
                  .putLong(m.collective())
                  .putText(m.purpose())
                  .putBytes(m.bytes())
                  .putFlag(m.descriptor() != Sockets.NONE);
          case Message.Note m -> out.putInt(13).putEnum(m.topic()).putBytes(m.bytes());
          case Message.Query m -> {
            out.putInt(14).putFlag(m.position().isPresent());
            yield m.position().isPresent() ? put(out, m.position().get()) : out;
          }
          case Message.Answer m -> {
            out.putInt(15).putInt(m.chain().size());
            m.chain().forEach(status -> put(out, status));
            yield out;
          }
          case Message.Losses m -> out.putInt(19).putBits(m.gone()).putBits(m.absent());
          case Message.Heartbeat _ -> out.putInt(16);
          case Message.Unreachable m -> out.putInt(17).putInt(m.from()).putInt(m.to());
          case Message.Leaving m ->
              out.putInt(18)
                  .putLong(m.collectives())
                  .putLong(m.sends())
                  .putLong(m.receives())
                  .putText(m.reason());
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
              in.getFlag() ? Optional.of(getLocation(in)) : Optional.empty(),
              in.getFlag() ? Optional.of(getFailure(in)) : Optional.empty());
      case 4 -> getFailed(in);
      case 5 -> new Message.TryAgain();
      case 6 -> new Message.Expired();
      case 7 -> new Message.Peer(in.getInt(), descriptor.getAsInt());
      case 8 -> new Message.Go(descriptor.getAsInt());
      case 9 -> new Message.Parent(in.getInt(), getLocation(in));
      case 10 -> new Message.Linked();
      case 11 -> new Message.Complete(in.getBytes());
      case 12 ->
          new Message.Value(
              in.getFlag(),
              in.getLong(),
              in.getText(),
              in.getBytes(),
              in.getFlag() ? descriptor.getAsInt() : Sockets.NONE);
      case 13 -> new Message.Note(in.getEnum(Message.Topic.values()), in.getBytes());
      case 14 -> new Message.Query(in.getFlag() ? Optional.of(getPosition(in)) : Optional.empty());
      case 15 -> new Message.Answer(in.getList(MessageCodec::getStatus));
      case 16 -> new Message.Heartbeat();
      case 17 -> new Message.Unreachable(in.getInt(), in.getInt());
      case 18 -> new Message.Leaving(in.getLong(), in.getLong(), in.getLong(), in.getText());
      case 19 -> new Message.Losses(in.getBits(), in.getBits());
      default -> throw new WireReader.Malformed("an unknown type");
    };
  }

  private static WireWriter put(WireWriter out, Message.Location location) {
    return out.putText(location.node()).putText(location.ip()).putInt(location.port());
  }

  private static Message.Location getLocation(WireReader in) {
    return new Message.Location(in.getText(), in.getText(), in.getInt());
  }

  private static WireWriter put(WireWriter out, Position position) {
    out.putInt(position.rank()).putText(position.call()).putLong(position.collective());
    out.putTexts(position.fields()).putFlag(position.onStream());
    return out.putLong(position.streamCollectives())
        .putLong(position.sends())
        .putLong(position.receives());
  }

  private static Position getPosition(WireReader in) {
    return new Position(
        in.getInt(),
        in.getText(),
        in.getLong(),
        in.getTexts(),
        in.getFlag(),
        in.getLong(),
        in.getLong(),
        in.getLong());
  }

  private static void put(WireWriter out, Status status) {
    out.putText(status.communicator()).putInt(status.rank()).putInt(status.jobRank());
    out.putEnum(status.state()).putInt(status.awaited()).putText(status.call());
    out.putLong(status.collective()).putLong(status.idleNanos()).putTexts(status.history());
  }

  private static Status getStatus(WireReader in) {
    return new Status(
        in.getText(),
        in.getInt(),
        in.getInt(),
        in.getEnum(Status.State.values()),
        in.getInt(),
        in.getText(),
        in.getLong(),
        in.getLong(),
        in.getTexts());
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

  /** A rank of another version says no more than that the versions differ. */
  private static Message getFailed(WireReader in) {
    Failure brief = getFailure(in);
    boolean passOn = in.getFlag();
    if (!in.hasMore()) {
      return new Message.Failed(Origin.of(brief), passOn);
    }
    Origin.Loss loss = in.getEnum(Origin.Loss.values());
    Failure failure =
        new Failure(
            brief.code(),
            brief.culprit(),
            brief.step(),
            brief.detail(),
            brief.nativeCall(),
            brief.remedy(),
            "",
            in.getTexts());
    return new Message.Failed(new Origin(failure, loss), passOn);
  }
}
