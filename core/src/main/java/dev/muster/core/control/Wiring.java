package dev.muster.core.control;

import java.util.NavigableMap;

/**
 * What a rank has once all have met.
 *
 * @param peers a channel to every other rank
 * @param hostRank who handed them out, and so could be holding others up
 */
public record Wiring(NavigableMap<Integer, Channel> peers, Board board, int hostRank) {}
