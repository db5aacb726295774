package dev.muster.core.network.ib;

import dev.muster.core.support.Guard;
import dev.muster.core.support.Owner;
import dev.muster.platform.Platform;
import dev.muster.platform.Verbs;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The cards that a process has open, each for as long as a connection uses it. Thread-safe. */
final class OpenCards {
  /** A card's context and protection domain. */
  static final class Card {
    final long context;
    final long domain;
    private final Owner owner;
    private int users = 1;

    private Card(Verbs verbs, String name, Owner owner) {
      this.owner = owner;
      long opened = verbs.open(name);
      owner.push(() -> verbs.close(opened));
      long made = verbs.createDomain(opened);
      owner.push(() -> verbs.destroyDomain(made));
      this.context = opened;
      this.domain = made;
    }
  }

  private final Verbs verbs;
  private final Guard guard;
  private final Map<String, Card> open = new HashMap<>();

  OpenCards(Platform platform) {
    this.verbs = platform.verbs();
    this.guard = new Guard(platform.tasks());
  }

  /** No call is made under the lock, so threads that race each open the card, which is harmless. */
  Card use(String name, Owner user) {
    Card shared = guard.<@Nullable Card>get(() -> share(name));
    Card card = shared != null ? shared : Owners.build(owner -> new Card(verbs, name, owner));
    guard.change(() -> open.putIfAbsent(name, card));
    user.push(
        () -> {
          if (guard.get(() -> leave(name, card))) {
            Owners.release(card.owner);
          }
        });
    return card;
  }

  private @Nullable Card share(String name) {
    Card card = open.get(name);
    if (card != null) {
      card.users++;
    }
    return card;
  }

  private boolean leave(String name, Card card) {
    if (--card.users == 0) {
      open.remove(name, card);
    }
    return card.users == 0;
  }
}
