package dev.muster.core.network.ib;

import dev.muster.core.support.Owner;
import java.util.List;
import java.util.function.Function;

/** For objects that own their resources, since a network's interface has no owners. */
final class Owners {
  private Owners() {}

  /** Makes an object with an owner of its own, which unwinds if the making fails. */
  static <T> T build(Function<Owner, T> maker) {
    Owner owner = new Owner();
    try {
      return maker.apply(owner);
    } catch (RuntimeException e) {
      owner.unwind();
      owner.takeRefusals().forEach(e::addSuppressed);
      throw e;
    }
  }

  /** Releases everything, and then throws the first refusal. */
  static void release(Owner owner) {
    owner.unwind();
    List<RuntimeException> refusals = owner.takeRefusals();
    if (!refusals.isEmpty()) {
      throw refusals.getFirst();
    }
  }
}
