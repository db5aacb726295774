package dev.muster.harness;

import java.io.Serializable;

/**
 * Code for ranks in real processes. It is sent to each of them with all that it captures, which
 * must be serializable too. A reference to a static method always is. You may implement it.
 */
@FunctionalInterface
public interface SerializableRankCode extends RankCode, Serializable {}
