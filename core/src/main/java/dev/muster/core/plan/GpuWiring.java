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
 * @param toGpus for each NVLink that leads to a GPU, its bus id
 * @param toSwitches how many lead to an NVSwitch
 */
public record GpuWiring(List<String> toGpus, int toSwitches, PciPlace place) {
  /** That of a CPU rank, or of one that has not looked. */
  public static final GpuWiring UNKNOWN = new GpuWiring(List.of(), 0, PciPlace.UNKNOWN);

  /** From the far end of each NVLink: a bus id or {@link GpuLocation#SWITCH}. */
  public static GpuWiring of(List<String> ends, PciPlace place) {
    List<String> toGpus = ends.stream().filter(end -> !end.equals(GpuLocation.SWITCH)).toList();
    return new GpuWiring(toGpus, ends.size() - toGpus.size(), place);
  }

  public WireWriter write() {
    return new WireWriter()
        .putTexts(toGpus)
        .putInt(toSwitches)
        .putTexts(place.path())
        .putInt(place.numaNode().orElse(-1));
  }

  public static GpuWiring read(WireReader in) {
    return new GpuWiring(
        in.getTexts(),
        in.getInt(),
        new PciPlace(in.getTexts(), Optional.of(in.getInt()).filter(node -> node >= 0)));
  }
}
