package dev.muster.core.rank;

import dev.muster.UniqueId;
import dev.muster.core.cluster.Root;
import dev.muster.core.cluster.Tcp;
import dev.muster.core.settings.Settings;
import java.util.Optional;

/**
 * What admits one rank to a job.
 *
 * @param listener the root's socket, if this is rank 0 and it is open already. The join takes it
 */
public record Ticket(
    UniqueId id,
    int rank,
    int ranks,
    Settings settings,
    Optional<Root> root,
    Optional<Tcp.Listener> listener) {}
