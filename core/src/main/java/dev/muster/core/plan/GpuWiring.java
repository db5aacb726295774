package dev.muster.core.plan;

import dev.muster.core.device.GpuLocation;
import dev.muster.core.device.PciPlace;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import java.util.List;
import java.util.Optional;

/**
 * How a rank's GPU is wired. It is slow to find out, so ranks that all share one GPU do not.
 *
 * @param nvLinks the far end of each NVLink: a bus id or {@link GpuLocation#SWITCH}
 */
public record GpuWiring(List<String> nvLinks, PciPlace place) {
  /** That of a CPU rank, or of one that has not looked. */
  public static final GpuWiring UNKNOWN = new GpuWiring(List.of(), PciPlace.UNKNOWN);

  public WireWriter write() {
    return new WireWriter()
        .putTexts(nvLinks)
        .putTexts(place.path())
        .putInt(place.numaNode().orElse(-1));
  }

  public static GpuWiring read(WireReader in) {
    return new GpuWiring(
        in.getTexts(),
        new PciPlace(in.getTexts(), Optional.of(in.getInt()).filter(node -> node >= 0)));
  }
}
