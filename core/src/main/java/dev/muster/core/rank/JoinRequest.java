package dev.muster.core.rank;

import dev.muster.UniqueId;
import dev.muster.core.context.Identity;
import dev.muster.core.settings.Settings;
import dev.muster.core.wire.Root;
import dev.muster.core.wire.RootSocket;
import java.util.Optional;

/**
 * What admits one rank to a job.
 *
 * @param rootSocket the root's, if this is rank 0 and it listens already. The join takes it
 */
public record JoinRequest(
    UniqueId id,
    int rank,
    int ranks,
    Settings settings,
    Identity identity,
    Optional<Root> root,
    Optional<RootSocket> rootSocket) {}
