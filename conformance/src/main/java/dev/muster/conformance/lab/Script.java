package dev.muster.conformance.lab;

import dev.muster.harness.RankCode;
import java.io.Serializable;

/** What each rank does. It travels to other processes, with all that it captures. */
@FunctionalInterface
public interface Script extends RankCode, Serializable {}
