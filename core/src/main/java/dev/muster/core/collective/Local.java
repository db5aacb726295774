package dev.muster.core.collective;

import dev.muster.platform.Step;
import java.util.List;

/** Steps that involve no other rank. */
record Local(List<Step> steps) implements Algorithm {
  @Override
  public Program.Party party() {
    return Program.Party.ALONE;
  }

  @Override
  public long rounds() {
    return 1;
  }

  @Override
  public void write(long round, Script script) {
    steps.forEach(script::add);
  }

  @Override
  public void fence(Script script) {}
}
